//! Where things were drawn in the last frame. Views fill this in, and input handling reads it.

use std::collections::HashMap;
use std::ops::Range;

use ratatui::layout::{Position, Rect, Size};

use super::kanban::Lane;
use crate::board::TaskId;
use crate::tui::actions::Action;

/// What a click can land on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClickTarget {
    Action(Action),
    Column(usize),
    /// The index of a column, and of a task in that column.
    Card(usize, usize),
    Pane(usize),
    File(usize),
    Row(usize),
    Dialog,
    MenuItem(usize),
    FormRow(usize),
    /// The index of a form's row, and of one of its choices.
    FormChoice(usize, usize),
}

/// A part of the screen that scrolls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScrollRegion {
    Inbox,
    Columns,
    Lane(Lane),
    Panes,
    Files,
    TaskDiff,
    CommitDiff,
    Plan,
    Timeline,
    Reading,
    Menu,
    Form,
    Settings,
}

#[derive(Clone, Debug, Default)]
pub struct FrameLayout {
    /// A later target covers an earlier one.
    pub targets: Vec<(Rect, ClickTarget)>,
    /// The index of the first visible item in each region.
    pub scroll_offsets: HashMap<ScrollRegion, usize>,
    /// How many steps a page key moves in the part that has the focus.
    pub page_size: usize,
    /// The last scroll position of a text, or the number of lines that fill a zoomed pane from the top.
    pub max_scroll: usize,
    pub panes_across: usize,
    /// The panes in the order of their rows, where the agents are shown as a list.
    pub pane_order: Vec<usize>,
    /// A change to the configuration waits, and the bars have no room for all of it.
    pub is_config_change_cut: bool,
    /// Holds the task whose grant is on the screen in full, and the sentence that describes the grant.
    pub shown_grant: Option<(TaskId, String)>,
    /// The rows of a diff that are on the screen.
    pub diff_rows: Option<Range<usize>>,
    /// The cells that each picture has.
    pub picture_size: Option<Size>,
}

impl FrameLayout {
    /// Returns an empty layout that keeps only the scroll offsets.
    pub fn for_next_frame(&self) -> Self {
        Self { scroll_offsets: self.scroll_offsets.clone(), ..Self::default() }
    }

    pub fn target_at(&self, column: u16, row: u16) -> Option<ClickTarget> {
        self.targets
            .iter()
            .rev()
            .find(|(area, _)| area.contains(Position::new(column, row)))
            .map(|(_, target)| *target)
    }

    pub fn scroll_offset(&self, region: ScrollRegion) -> usize {
        self.scroll_offsets.get(&region).copied().unwrap_or_default()
    }
}
