//! Works out what a lane tested: the commit, unless the disk cannot be shown to have held it.

mod checkout_guard;
mod comparison;
mod concurrent_runs;
mod dirty_paths;
mod disk;
mod expected;
mod monitor;
mod private_checkout;
mod provenance;

pub use checkout_guard::CheckoutGuard;
pub use dirty_paths::DirtyPaths;
pub use expected::Tested;
pub use provenance::Provenance;
