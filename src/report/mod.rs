pub fn page(draft: &crate::receipt::Draft) -> crate::error::Result<String> {
    Ok(format!(
        "<!doctype html><title>{}</title>",
        draft.receipt.outcome
    ))
}
