//! Agents that run in terminals of their own: linking, watching, typing to and interrupting them.

mod capture;
mod foreground;
mod keys;
mod linking;
#[allow(dead_code)]
pub mod next_work;
mod tmux;
mod watcher;

pub use keys::forget_interrupts;
pub use linking::{PaneChoice, attach, detach, panes};
pub use tmux::jump_to;
pub use watcher::{ensure_watcher, watch};
