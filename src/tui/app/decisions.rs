//! The PM's decisions: which apply now, asking for one, and hearing how it went.

use super::{App, Tab};
use crate::board::{Place, Side, State, Task};
use crate::error::Result;
use crate::ops::{self, CommitOutcome, Receipt};
use crate::phrase::{Phrase, phrase};
use crate::rules;
use crate::rules::attention::Need;
use crate::tui::actions::{Action, Context, Group};
use crate::tui::decision::Decision;
use crate::tui::message::{Job, Write};
use crate::tui::state::Query;
use crate::tui::state::diff_view::DiffView;
use crate::tui::state::field::{DraftKey, Purpose};
use crate::tui::state::task_form::TASK_FORM;

impl App {
    /// Tells whether the footer and the menu should offer the action. A key that is not offered still works.
    pub fn offers(&self, action: Action) -> bool {
        let (snapshot, context) = (&self.snapshot, self.context());
        let task = |test: &dyn Fn(&Task) -> bool| self.task().is_some_and(test);
        let loaded = self.diff_view().and_then(|diff_view| diff_view.loaded.as_ref());
        let role = self.panes.selected();
        action.entry().group.applies_in(context)
            && match action {
                _ if action.entry().group == Group::Reading => self.offers_in_reading(action),
                Action::ShowReading => context != Context::Reading,
                _ if let Some(is_offered) = self.offers_for_terminal(action) => is_offered,
                _ if let Some(is_offered) = self.offers_for_team(action) => is_offered,
                _ if let Some(is_offered) = self.offers_in_inbox(action) => is_offered,
                Action::Approve | Action::Reject if self.summary.is_away => false,
                Action::Approve if task(&|task| self.summary.absent_work.contains(&task.id)) => false,
                Action::Retry => !self.tasks_for(action).is_empty(),
                Action::Release if self.has_marks() => !self.tasks_for(action).is_empty(),
                Action::Mark | Action::MarkAll => task(&|task| !task.state.is_closed()),
                Action::Undo => self.can_undo,
                Action::Approve => {
                    task(&|task| self.awaits_approval(task) || snapshot.pending(task).is_some())
                }
                Action::Reject => {
                    task(&|task| snapshot.can_be_approved(task) || task.state == State::Approved)
                }
                Action::Answer => task(&|task| {
                    snapshot.open_questions(task).next().is_some() || snapshot.escalation(task).is_some()
                }),
                Action::Release => task(&|task| matches!(task.state, State::Draft | State::Blocked)),
                Action::Done => {
                    task(&|task| !task.state.is_closed() && !self.summary.unmerged.contains(&task.id))
                }
                Action::Assign => task(&|task| !task.state.is_closed()),
                Action::Block => task(&|task| !task.state.is_closed() && task.state != State::Blocked),
                Action::Move | Action::Note | Action::Edit | Action::RoleTask => task(&|_| true),
                Action::Change | Action::CardUp | Action::CardDown => task(&|_| true),
                Action::Diff => context != Context::Review && task(&|_| true),
                Action::Detail => context != Context::Detail && task(&|_| true),
                Action::Comment => task(&|_| self.diff_view().and_then(DiffView::comment_here).is_some()),
                Action::Viewed => task(&|_| self.diff_view().and_then(DiffView::row).is_some()),
                Action::Reload => task(&|_| true),
                Action::SinceRejection => loaded.is_some_and(|loaded| loaded.was_rejected()),
                Action::NextHunk | Action::PreviousHunk | Action::SideBySide | Action::Zoom => {
                    self.diff_view().is_some_and(|diff_view| !diff_view.files.is_empty())
                }
                Action::NextFile | Action::PreviousFile | Action::PickFile => {
                    self.diff_view().is_some_and(|diff_view| diff_view.files.len() > 1)
                }
                Action::StopRole => role.is_some_and(|role| !snapshot.stops().contains(&Some(role.clone()))),
                Action::EditCard => self.selected_card().is_some(),
                Action::Resume => {
                    !snapshot.stops().is_empty()
                        || self.panes.activity.limits.waits.lasting(self.now).next().is_some()
                }
                Action::Accept => self.acceptance().is_some() || self.grantable().is_some(),
                Action::Revert => self.shown_alert().is_some(),
                Action::Problems => !snapshot.board.problems.is_empty(),
                Action::Trust => !snapshot.unanswered_requests().is_empty() || self.shown_clone().is_some(),
                Action::Clones => !snapshot.ledger.clones.is_empty(),
                Action::OpenPage | Action::ToggleTour => self.tour.is_some(),
                Action::Commit => snapshot.uncommitted > 0,
                Action::NextNeed => self.inbox.needs().next().is_some(),
                Action::Search => self.query().is_some(),
                Action::NextMatch | Action::PreviousMatch => !self.query().is_none_or(Query::is_empty),
                Action::Back => {
                    context != Context::Board || self.has_marks() || self.kanban.filter != Default::default()
                }
                Action::Open if context == Context::Inbox => self.inbox.selected().is_some(),
                Action::Open => context != Context::Board || task(&|_| true),
                _ => true,
            }
    }

    pub fn awaits_approval(&self, task: &Task) -> bool {
        self.snapshot.can_be_approved(task) || self.summary.audit.changed_since_approval.contains(&task.id)
    }

    pub(super) fn decide(&mut self, action: Action) {
        match action {
            Action::Undo => self.perform(Decision::Undo),
            Action::Add => self.open_form(None),
            Action::Commit => self.work(Job::CommitWaiting),
            Action::Accept if let Some(task) = self.grant_on_screen() => self.grant_at_once(&task),
            Action::Accept | Action::Revert => {
                let decision = if action == Action::Accept {
                    self.acceptance()
                } else {
                    self.alert_selection().map(Decision::RevertAlerts)
                };
                match decision {
                    Some(decision) => self.perform(decision),
                    None => self.tell(phrase!("Patrol has found nothing", "巡查没有警报")),
                }
            }
            Action::StopRole => {
                if let Some(role) = self.panes.selected().cloned() {
                    self.work(Job::Stop(Some(role)));
                }
            }
            Action::EditCard => {
                if let Some(card) = self.selected_card() {
                    self.edit(card);
                }
            }
            Action::Resume => self.tell(phrase!("Nobody is stopped", "没有人被停止")),
            Action::Problems => self.tell(phrase!("The board has no problems", "任务板没有问题")),
            Action::Clones => self.tell(phrase!("No other clone has been seen", "还没有发现其他克隆")),
            Action::Identity => self.work(Job::Identify),
            Action::Trust => self.tell(phrase!("Nothing waits to be allowed", "没有等待允许的操作")),
            _ => self.decide_on_task(action),
        }
    }

    fn decide_on_task(&mut self, action: Action) {
        let Some(task) = self.task() else {
            return self.tell(phrase!("No task is selected", "没有选中任务"));
        };
        let (id, place) = (task.id.clone(), task.place.clone());
        let set = |state| Decision::Set(id.clone(), state);
        match action {
            Action::Approve => {
                self.work(Job::Write(Write::ApproveIfShown(id.clone(), self.shown.get(&id).cloned())))
            }
            Action::Reject => self.start_typing(Purpose::Reject(id)),
            Action::Block => self.start_typing(Purpose::Block(id)),
            Action::Note => self.start_typing(Purpose::Note(id)),
            Action::Answer => self.start_typing(Purpose::Answer(id)),
            Action::Release if self.offers(action) => self.perform(set(State::Ready)),
            Action::Release => {
                let key = self.keymap.label(Action::Move);
                self.tell(phrase!(
                    "{id} is no draft; {key} moves it to any state",
                    "{id} 不是草稿；按 {key} 可改为任意状态"
                ));
            }
            Action::Done => self.perform(set(State::Done)),
            Action::Change => self.open_form(Some(&id)),
            Action::CardUp => self.move_card(id, Side::Before),
            Action::CardDown => self.move_card(id, Side::After),
            Action::Edit => self.work(Job::Write(Write::CopyForEditor(place, Some(id)))),
            Action::Comment => match self.diff_view().and_then(DiffView::comment_here) {
                Some(comment) => self.start_typing(Purpose::Comment(id, comment)),
                None => self.tell(phrase!("A comment goes on a line of code", "批注要写在代码行上")),
            },
            _ => {}
        }
    }

    /// Of opposed decisions under the cursor, the one on the board is kept. Otherwise
    /// an alert comes first, then a change after a stop, then what is proposed on the selected task, then a notice.
    pub fn acceptance(&self) -> Option<Decision> {
        if let Some((Need::Opposed { .. }, task)) = self.selected_need().zip(self.task()) {
            return Some(Decision::Set(task.id.clone(), task.state));
        }
        let proposal = self.task().filter(|task| self.snapshot.pending(task).is_some());
        let proposal = proposal.map(|task| Decision::AcceptProposal(task.id.clone()));
        let notice = self.shown_notice().map(|notice| Decision::DismissNotice(notice.key.clone()));
        let late = self.shown_late_change().map(|change| Decision::DismissNotice(change.key()));
        self.alert_selection().map(Decision::AcceptAlerts).or(late).or(proposal).or(notice)
    }

    fn selected_card(&self) -> Option<Place> {
        self.snapshot.team.role(self.panes.selected()?)?.card.clone()
    }

    pub(super) fn edit(&mut self, place: Place) {
        self.work(Job::Write(Write::CopyForEditor(place, None)));
    }

    pub(super) fn perform(&mut self, decision: Decision) {
        self.work(Job::Write(Write::Decide(decision, None)));
    }

    pub(super) fn take_written(&mut self, outcome: Result<Option<Receipt>>, draft: Option<DraftKey>) {
        if draft.as_ref().is_some_and(|key| key.name == TASK_FORM) {
            return self.take_form_outcome(outcome);
        }
        let receipt = match outcome {
            Ok(Some(receipt)) => receipt,
            Ok(None) => return,
            Err(error) => {
                // A card that was shown as moved goes back.
                self.kanban.arrange(&self.snapshot.board);
                return self.fail(error);
            }
        };
        if let Some(key) = draft {
            self.clear_draft_text(&key);
        }
        let id = receipt.task.as_ref().map(|task| task.id.clone());
        let has_comments = !self.draft(id.as_ref()).comments.is_empty();
        self.move_past(&receipt);
        // The page was opened from an entry that has now gone.
        if self.tab == Tab::Inbox && self.inbox.selected().and_then(|row| row.tasks.first()) != id.as_ref() {
            self.detail = None;
        }
        match receipt.action {
            rules::Action::Approve | rules::Action::Reject => {
                // No commit tells a task's next answer from the one that was read.
                self.shown.retain(|task, commits| !commits.is_empty() || Some(task) != id.as_ref());
                let was_read = self.review.take_if(|diff_view| diff_view.task() == id.as_ref()).is_some();
                if was_read && self.tab == Tab::Review {
                    (self.tab, self.detail) = (self.review_origin, None);
                }
            }
            rules::Action::Retry if let Some(task) = &receipt.task => self.merge_after_grant(task),
            // The digest would go on saying that the team is paused.
            rules::Action::Resume => self.visit.digest = None,
            rules::Action::Undo => {
                self.restore_rejection_draft(id.as_ref());
                self.awaited = id;
                self.arrange();
            }
            _ => {}
        }
        self.tell(match receipt.action {
            rules::Action::Approve if has_comments => {
                let (Phrase { english, chinese }, undo) = (receipt.summary, self.keymap.label(Action::Undo));
                phrase!(
                    "{english}. Your comments go only with a rejection; {undo} undoes the approval",
                    "{chinese}。批注只随打回发出；按 {undo} 可撤销通过"
                )
            }
            _ => receipt.summary,
        });
    }

    pub(super) fn take_committed(&mut self, receipt: Receipt, outcome: CommitOutcome) {
        // A commit may end long after its change was announced. It neither covers later news nor brings old news back.
        let is_shown = matches!(&self.notice, Some(super::Notice::News(news)) if *news == receipt.summary);
        match ops::describe_commit(&outcome, receipt.summary) {
            Ok(news) if is_shown => self.tell(news),
            Ok(_) => {}
            Err(error) => self.fail(error),
        }
        if let CommitOutcome::Waiting(cause) = outcome {
            self.commit_delay = Some(cause);
        }
    }
}
