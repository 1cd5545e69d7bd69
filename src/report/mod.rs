//! Renders a verdict and its receipts: as text, JSON, a page, a job summary, JUnit, an in-toto
//! statement or a zip.

mod annotations;
mod attempt;
mod badge;
mod bundle;
mod captioned;
mod check_json;
mod check_text;
mod failure_detail;
mod grid;
mod header;
mod headline;
mod html;
mod job_summary;
mod junit;
mod lane_outlook;
mod markup;
mod natural_order;
mod notes;
mod preview;
mod receipt_contents;
mod receipt_files;
mod receipt_text;
mod review;
mod rows;
mod statement;
mod text;
mod time;
mod wording;

pub use annotations::annotations;
pub use badge::{badge, badge_width, badge_with_width};
pub use bundle::bundle;
pub use captioned::CaptionedVerdict;
pub use check_json::check_json;
pub use check_text::check_text;
pub use html::{html, receipt_page};
pub use job_summary::{job_summary, verdict_summary};
pub use junit::junit;
pub use markup::{markup_environment, render_markup};
pub use notes::{disclosure_list, release_notes};
pub use receipt_files::ReceiptFiles;
pub use review::Review;
pub use statement::statement;
pub use text::text;
