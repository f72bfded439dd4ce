//! What git knows about tasks: their commits and diffs, earlier boards, and who did what when.

mod drift;
mod past;
mod review;
mod target;
mod timeline;
mod trespass;
mod work;

pub use drift::Drift;
pub use past::PastBoards;
pub use review::{Review, ReviewFile};
pub use timeline::{Depth, Moment, TimelineFilter};
pub use trespass::Trespass;
pub use work::{Origin, Work};
