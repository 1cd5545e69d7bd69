//! What a lane tested: the commit, unless the disk cannot be shown to have held it.

mod company;
mod difference;
mod disk;
mod expected;
mod monitor;
mod provenance;
mod stay;

pub use expected::Tested;
pub use provenance::Provenance;
pub use stay::CheckoutGuard;
