//! A link is one byte stream to a helmroom on another machine, which runs programs in a copy of one worktree.
//!
//! The near side is the PM's machine, and trusts nothing that the far side sends.

pub mod far;
mod frames;
mod messages;
mod near;
mod packs;

use std::fmt;

pub use self::near::{Link, LinkRequest};
use super::site::{Here, Site, SiteContext};
use crate::error::{Error, Result};
use crate::phrase::Phrase;

/// Opens the site of work that has no role, such as the merge's check. The project's own `runs_on` decides it.
pub fn site_of_checks(context: SiteContext) -> Result<Box<dyn Site>> {
    let config = &context.snapshot.config;
    let request = |runs_on| LinkRequest {
        runs_on,
        role: None,
        label: context.worktree.name(),
        sandbox: config.sandbox_of_checks(),
        agent_time: std::time::Duration::ZERO,
    };
    open_site(context, config.runs_on().map(request), &mut |_| {})
}

/// Opens a link if there is a request for one. `on_queued` is told why its place has not started yet.
pub fn open_site(
    context: SiteContext,
    request: Option<LinkRequest>,
    on_queued: &mut dyn FnMut(Phrase),
) -> Result<Box<dyn Site>> {
    Ok(match request {
        Some(request) => Box::new(Link::open(context, &request, on_queued)?),
        None => Box::new(Here),
    })
}

/// Marks an error that is the link's or the other machine's, and no fault of the work.
#[derive(Debug)]
struct LinkLoss;

impl fmt::Display for LinkLoss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("there is no link")
    }
}

impl std::error::Error for LinkLoss {}

pub fn is_loss(error: &Error) -> bool {
    std::error::Error::source(error).is_some_and(|source| source.is::<LinkLoss>())
}
