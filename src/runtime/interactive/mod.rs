//! Agents that run in terminals of their own: linking, watching, typing to and interrupting them.

mod capture;
mod edit_guard;
mod foreground;
mod hook;
mod keys;
mod linking;
pub mod new_pane;
pub mod next_work;
mod tmux;
mod waking;
mod watcher;

pub use hook::{BRIEF_VARIABLE, CHECKOUT_VARIABLE, Hook, are_project_hooks_wanted, starting_folder};
pub use keys::{forget_interrupts, interrupt};
pub use linking::{PaneChoice, attach, detach, link_launched, panes};
pub use tmux::jump_to;
pub use waking::{await_work, keep_waking};
pub use watcher::{ensure_watcher, watch};
