//! Navigation within a view, between views, and to the next match.

use super::{App, Detail, Dialog, Tab};
use crate::phrase::phrase;
use crate::tui::actions::{Action, Context};
use crate::tui::state::diff_view::DiffView;
use crate::tui::state::kanban::Filter;
use crate::tui::state::layout::ScrollRegion;
use crate::tui::state::{Query, SearchDirection, step_within, timeline};

impl App {
    pub(super) fn vertical_steps(&self, action: Action) -> Option<isize> {
        let page = self.layout.page_size.max(1).cast_signed();
        Some(match action {
            Action::Up => -1,
            Action::Down => 1,
            Action::PageUp => -page,
            Action::PageDown => page,
            Action::Top => isize::MIN,
            Action::Bottom => isize::MAX,
            _ => return None,
        })
    }

    pub(super) fn step(&mut self, by: isize) {
        let (context, scrolls) = (self.context(), self.layout.max_scroll + 1);
        match (&mut self.dialog, &mut self.detail, context) {
            (Some(Dialog::Menu(menu)), ..) => menu.step(by),
            (Some(Dialog::Gallery(gallery)), ..) => {
                gallery.cursor = step_within(gallery.cursor, by.signum(), gallery.pages().len())
            }
            (Some(Dialog::Preview), ..) => self.scroll_preview(by),
            (
                Some(Dialog::Help { scroll } | Dialog::Text { scroll, .. } | Dialog::Doctor { scroll, .. }),
                ..,
            )
            | (_, Some(Detail { scroll, .. }), _) => *scroll = step_within(*scroll, by, scrolls),
            (.., Context::Inbox) => self.inbox.place(self.inbox.cursor.saturating_add_signed(by)),
            (.., Context::Review) => match self.diff_view_mut() {
                Some(diff_view) if diff_view.answer().is_some() => {
                    diff_view.answer_scroll = step_within(diff_view.answer_scroll, by, scrolls);
                }
                Some(diff_view) => diff_view.step(by),
                None => {}
            },
            (.., Context::Agents) if self.panes.is_zoomed => self.panes.scroll(by, self.layout.max_scroll),
            (.., Context::Agents) if let order @ [_, ..] = &self.layout.pane_order[..] => {
                let row = order.iter().position(|at| *at == self.panes.cursor).unwrap_or_default();
                self.panes.place(order[step_within(row, by, order.len())]);
            }
            (.., Context::Agents) => {
                let by = by.saturating_mul(self.layout.panes_across.cast_signed());
                self.panes.place(self.panes.cursor.saturating_add_signed(by));
            }
            (.., Context::Plan) => self.plan.cursor = step_within(self.plan.cursor, by, self.plan.rows.len()),
            (.., Context::Reading) => {
                if let Some(reading) = &mut self.reading {
                    reading.cursor = step_within(reading.cursor, by, reading.lines.len());
                }
            }
            (.., Context::Timeline) => {
                self.timeline.cursor = step_within(self.timeline.cursor, by, self.timeline.entries().len());
                if self.timeline.wants_more() {
                    self.timeline.limit += self.timeline.limit.max(timeline::PAGE);
                    self.read_timeline();
                }
            }
            (.., Context::Board | Context::Detail) => {
                let (column, row) = self.kanban.cursor;
                self.kanban.place(&self.snapshot.board, (column, row.saturating_add_signed(by)));
            }
        }
    }

    pub(super) fn step_sideways(&mut self, action: Action) {
        let by = if action == Action::Left { -1 } else { 1 };
        match self.context() {
            Context::Board => {
                let (column, row) = self.kanban.cursor;
                let next = step_within(column, by, self.kanban.columns.len());
                // The cursor goes to the card that is level with this one on the screen.
                let top = |column: usize| {
                    self.kanban
                        .columns
                        .get(column)
                        .map_or(0, |column| self.layout.scroll_offset(ScrollRegion::Lane(column.lane)))
                };
                let row = top(next) + row.saturating_sub(top(column));
                self.kanban.place(&self.snapshot.board, (next, row));
            }
            Context::Review => self.act_on_diff(action),
            Context::Agents if self.layout.pane_order.is_empty() => {
                self.panes.place(self.panes.cursor.saturating_add_signed(by))
            }
            Context::Agents => self.step(by),
            Context::Reading => self.fold_reading(action == Action::Left),
            Context::Inbox | Context::Plan | Context::Timeline | Context::Detail => {}
        }
    }

    /// Returns the cursor of the current view, if that view is a list of rows.
    pub(super) fn row_cursor(&mut self) -> Option<&mut usize> {
        match self.context() {
            Context::Review => self.diff_view_mut().map(|diff_view| &mut diff_view.cursor),
            Context::Inbox => Some(&mut self.inbox.cursor),
            Context::Reading => self.reading.as_mut().map(|reading| &mut reading.cursor),
            Context::Plan => Some(&mut self.plan.cursor),
            Context::Timeline => Some(&mut self.timeline.cursor),
            Context::Board | Context::Agents | Context::Detail => None,
        }
    }

    pub(super) fn show(&mut self, tab: Tab) {
        let task = self.task().or_else(|| self.kanban.task(&self.snapshot.board)).map(|task| task.id.clone());
        self.note_review_origin();
        (self.tab, self.detail, self.commit, self.reading) = (tab, None, None, None);
        match (tab, task) {
            (Tab::Review, Some(task)) => self.open_review(task),
            (Tab::Review, None) => self.review = None,
            (Tab::Plan, task) => {
                self.plan.arrange(&self.snapshot);
                let same = self.plan.rows.iter().position(|row| Some(&row.task) == task.as_ref());
                self.plan.cursor = same.unwrap_or(self.plan.cursor);
            }
            (Tab::Inbox, _) => self.inbox.place(self.inbox.cursor),
            (Tab::Timeline, _) => self.read_timeline(),
            (Tab::Board | Tab::Agents, _) => {}
        }
    }

    pub(super) fn note_review_origin(&mut self) {
        match self.tab {
            Tab::Review => {}
            Tab::Inbox => self.review_origin = Tab::Inbox,
            _ => self.review_origin = Tab::Board,
        }
    }

    pub(super) fn open(&mut self) {
        match self.context() {
            Context::Inbox => self.open_entry(),
            Context::Board | Context::Plan => match self.task() {
                Some(task) if task.state.is_handed_in() => self.open_review(task.id.clone()),
                _ => self.open_detail(),
            },
            Context::Reading if self.read_line().is_some_and(|line| line.folded > 0) => {
                self.fold_reading(false)
            }
            Context::Review | Context::Detail | Context::Reading => self.act(Action::Palette),
            Context::Agents => {
                self.panes.is_zoomed = !self.panes.is_zoomed && self.panes.selected().is_some()
            }
            Context::Timeline => self.open_commit(),
        }
    }

    pub(super) fn open_detail(&mut self) {
        self.detail = self.task_id().map(|task| Detail { task, scroll: 0 });
    }

    pub(super) fn back(&mut self) {
        if self.detail.take().is_some() {
            return;
        }
        match self.tab {
            _ if self.has_marks() => self.marked.clear(),
            _ if self.query().is_some_and(|query| !query.is_empty()) => self.search_for(Query::default()),
            _ if self.reading.is_some() => self.reading = None,
            Tab::Board => {
                self.kanban.filter = Filter::default();
                self.kanban.arrange(&self.snapshot.board);
            }
            Tab::Agents if self.panes.is_zoomed => (self.panes.is_zoomed, self.panes.anchor) = (false, None),
            Tab::Timeline if self.commit.is_some() => self.commit = None,
            Tab::Timeline if self.timeline.filter != Default::default() => {
                self.filter_timeline(Default::default())
            }
            Tab::Review => self.tab = self.review_origin,
            _ => self.tab = Tab::Board,
        }
    }

    pub(super) fn filter_timeline(&mut self, filter: crate::history::TimelineFilter) {
        self.timeline = timeline::Timeline { filter, ..Default::default() };
        self.read_timeline();
    }

    pub fn query(&self) -> Option<&Query> {
        match self.context() {
            Context::Inbox => Some(&self.inbox.query),
            Context::Board => Some(&self.kanban.filter.query),
            Context::Review => self.diff_view().map(|diff_view| &diff_view.query),
            Context::Agents => Some(&self.panes.query),
            Context::Plan => Some(&self.plan.query),
            Context::Timeline => Some(&self.timeline.query),
            Context::Reading => self.reading.as_ref().map(|reading| &reading.query),
            Context::Detail => None,
        }
    }

    pub(super) fn search_for(&mut self, query: Query) {
        match self.context() {
            Context::Board => {
                self.kanban.filter.query = query;
                return self.kanban.arrange(&self.snapshot.board);
            }
            Context::Review => {
                if let Some(diff_view) = self.diff_view_mut() {
                    diff_view.query = query.clone();
                }
            }
            Context::Agents => {
                (self.panes.query, self.panes.is_zoomed) = (query, self.panes.selected().is_some())
            }
            Context::Inbox => self.inbox.query = query,
            Context::Reading => {
                if let Some(reading) = &mut self.reading {
                    reading.query = query;
                }
            }
            Context::Plan => self.plan.query = query,
            Context::Timeline => self.timeline.query = query,
            Context::Detail => {}
        }
        self.find(SearchDirection::FromHere);
    }

    pub(super) fn find(&mut self, direction: SearchDirection) {
        if self.query().is_none_or(Query::is_empty) {
            return;
        }
        let is_found = match self.context() {
            Context::Review => self.find_in_diff(direction),
            Context::Inbox => self.inbox.find(direction, self.language),
            Context::Agents => self.panes.find(direction),
            Context::Timeline => self.timeline.find(direction, self.language),
            Context::Reading => self.reading.as_mut().is_some_and(|reading| reading.find(direction)),
            Context::Plan => {
                let (plan, board) = (&self.plan, &self.snapshot.board);
                let task = |at: usize| board.task(plan.rows[at].task.as_str());
                let matches = |at: usize| {
                    task(at).is_some_and(|task| plan.query.matches(&format!("{} {}", task.id, task.title)))
                };
                let found = direction.find(plan.cursor, plan.rows.len(), matches);
                self.plan.cursor = found.unwrap_or(self.plan.cursor);
                found.is_some()
            }
            Context::Board | Context::Detail => {
                return self.kanban.cycle(&self.snapshot.board, direction);
            }
        };
        if !is_found {
            self.tell(phrase!("No match", "没有匹配"));
        }
    }

    /// A match in a folded file takes two steps: to the file, which opens, and on to the line.
    fn find_in_diff(&mut self, direction: SearchDirection) -> bool {
        let draft = self.draft(self.diff_view().and_then(DiffView::task));
        let rows = |app: &Self| app.diff_view().map(|diff_view| diff_view.content.rows.len());
        let before = rows(self);
        let is_found = self.diff_view_mut().is_some_and(|diff_view| diff_view.find(direction, &draft));
        self.lay_out();
        if rows(self) != before
            && let Some(diff_view) = self.diff_view_mut()
        {
            diff_view.find(SearchDirection::FromHere, &draft);
        }
        is_found
    }
}
