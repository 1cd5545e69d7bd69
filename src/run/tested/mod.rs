//! Works out what a lane tested: the commit, unless the disk cannot be shown to have held it.

mod checkout_guard;
mod concurrent_runs;
mod dirty_paths;
mod disk;
mod expected;
mod monitor;
mod provenance;

pub use checkout_guard::CheckoutGuard;
pub use expected::Tested;
pub use provenance::Provenance;
