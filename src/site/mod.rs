//! Writes the compatibility of all releases as a static site: pages, badges, a feed and JSON.

mod addresses;
mod badges;
mod changes;
mod feed;
mod files;
mod folder;
mod grid;
mod identity;
mod index_page;
mod release_page;
mod templates;

pub use files::site_files;
pub use folder::SiteFolder;
