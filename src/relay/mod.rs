//! A proxy on loopback that holds a lane's real keys, so that the lane never does.
//!
//! 1. [`server`] takes the lane's connections. [`tunnel`] passes those for other hosts on untouched.
//! 2. For a relayed host it ends TLS with a certificate from [`authority`].
//! 3. [`forward`] sends each request on, once [`keys`] has put the real key in.
//! 4. [`reply`] streams the answer back with the key taken out, while [`open_call`] meters it.
//! 5. [`ledger`] lists the calls, each with its status and its cost.
//!
//! Nothing that this module returns is redacted.

mod authority;
mod call;
mod forward;
mod json_objects;
mod keys;
mod ledger;
mod messages;
mod open_call;
mod prices;
mod refusal;
mod reply;
mod roots;
mod server;
mod stand_in;
mod swap;
mod tunnel;
mod usage;
mod variables;

pub use authority::CertificateAuthority;
pub use call::{Call, deciding_refusal, has_answered_call};
pub use keys::RelayedKey;
pub use ledger::{CallBudget, CallCosts, CallLedger};
pub use refusal::{CallRefusal, RefusalCause};
pub use server::{Relay, RelayOptions};
