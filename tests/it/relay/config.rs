//! The relay's keys in `pretag.toml`.

use crate::support::Sandbox;

const GATE: &str = "[gates.live]\nsecrets = ['OPENAI_API_KEY']\nrun = 'true'\n";

#[test]
fn what_cannot_be_relayed_is_refused() {
    let cases = [
        ("hosts = ['a.test']\nfile = 'auth.json'", "`file`"),
        ("hosts = ['https://a.test/v1']", "this is not a host"),
        ("hosts = []", "the key could go nowhere"),
        ("[prices.m]\ninput = 1", "output"),
        (
            "[[gates.b.steps]]\nrun = 'true'\nexpect = [{ from = 'calls', jq = 'all' }]",
            "b has no relay",
        ),
    ];
    for (keys, message) in cases {
        let sandbox = Sandbox::new(&format!("{GATE}[secrets.OPENAI_API_KEY]\n{keys}"));
        sandbox.pretag(&["plan"]).exits(2).says(message);
    }
}

#[test]
fn plan_suggests_hosts_and_adding_them_makes_nothing_stale() {
    let watching = format!("{GATE}watch = ['src/**']\n");
    for gate in [GATE, &watching] {
        let sandbox = Sandbox::new(gate);
        let suggestion = r#"hosts = ["api.openai.com"]"#;
        sandbox.pretag(&["plan"]).exits(0).says(suggestion);
        let before = sandbox.pretag(&["plan", "--format", "json"]).lane("live");

        let keys =
            format!("[secrets.OPENAI_API_KEY]\n{suggestion}\n[prices.m]\ninput = 1\noutput = 2");
        sandbox.write("pretag.toml", format!("{gate}{keys}"));
        sandbox.commit();
        sandbox.pretag(&["plan"]).exits(0).never_says(suggestion);
        let after = sandbox.pretag(&["plan", "--format", "json"]).lane("live");
        assert_eq!(before["fingerprint"], after["fingerprint"]);
    }
}

#[test]
fn init_writes_hosts_for_the_keys_that_the_repository_names() {
    let sandbox = Sandbox::empty();
    sandbox.write(".env.example", "OPENAI_API_KEY=\nMY_GEMINI_API_KEY=\n");
    sandbox.commit();
    sandbox.pretag(&["init", "--no-workflow"]).exits(0);
    let config = sandbox.read("pretag.toml");
    assert!(config.contains("\n[secrets.OPENAI_API_KEY]\nhosts = [\"api.openai.com\"]\n"));
    assert!(!config.contains("GEMINI"));
    sandbox.pretag(&["plan"]).exits(0);
}
