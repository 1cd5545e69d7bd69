//! Shows a verdict and its evidence: as text, a page, a job summary, JUnit or an in-toto statement.

mod attempt;
mod bundle;
mod captioned;
mod check_json;
mod check_text;
mod files;
mod github;
mod grid;
mod headline;
mod html;
mod junit;
mod lane_outlook;
mod markup;
mod notes;
mod preview;
mod review;
mod rows;
mod statement;
mod text;
mod top;
mod trouble;
mod wording;

pub use bundle::bundle;
pub use captioned::CaptionedVerdict;
pub use check_json::check_json;
pub use check_text::check_text;
pub use files::Files;
pub use github::{annotations, job_summary, verdict_summary};
pub use html::{html, page};
pub use junit::junit;
pub use notes::{disclosure_list, release_notes};
pub use review::Review;
pub use statement::statement;
pub use text::{badge, badge_in, badge_width, text};
