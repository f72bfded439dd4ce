//! The sample's tour: which steps the PM has done, and which comes next.

use super::App;
use crate::board::{State, Task};
use crate::ops::background::BackgroundCommand;
use crate::phrase::phrase;
use crate::rules;
use crate::store::{TourProgress, TourStep};
use crate::tui::actions::Context;
use crate::tui::message::{Job, Message, Write};

pub struct Tour {
    pub progress: TourProgress,
    /// This is the address of the sample's web page.
    pub page: String,
}

impl App {
    /// Returns the first step that is still to do, with the task to do it on. A step that no task
    /// allows now is passed over, so that a PM who strays from the tour is never stuck in it.
    pub fn next_tour_step(&self, progress: &TourProgress) -> Option<(TourStep, Option<&Task>)> {
        let snapshot = &self.snapshot;
        let find = |fits: &dyn Fn(&Task) -> bool| {
            self.task().into_iter().chain(&snapshot.board.tasks).find(|task| fits(task))
        };
        let is_running = self.is_supervised() && !snapshot.is_team_stopped();
        TourStep::ALL.into_iter().filter(|step| !progress.done.contains(step)).find_map(|step| {
            let task = match step {
                TourStep::ReadDiff | TourStep::Approve | TourStep::Reject => {
                    find(&|task| snapshot.awaits_decision(task))
                }
                TourStep::Answer => find(&|task| snapshot.awaits_answer(task)),
                TourStep::Merge => find(&|task| task.state == State::Approved && !snapshot.is_team_stopped()),
                TourStep::ReadRework => find(&|task| {
                    let is_on_its_way =
                        matches!(task.state, State::Rejected | State::InProgress | State::Submitted);
                    progress.rejected.as_ref() == Some(&task.id)
                        && (snapshot.awaits_decision(task) || (is_running && is_on_its_way))
                }),
                TourStep::Start | TourStep::Stop | TourStep::OpenPage => return Some((step, None)),
            };
            task.map(|task| (step, Some(task)))
        })
    }

    /// Records a decision or a merge once it has succeeded.
    pub(super) fn record_outcome_in_tour(&mut self, message: &Message) {
        match message {
            Message::Written(Ok(Some(receipt)), _) => match receipt.action {
                rules::Action::Approve => self.complete(TourStep::Approve),
                rules::Action::Answer => self.complete(TourStep::Answer),
                rules::Action::Reject => self.change_tour(|progress| {
                    progress.done.insert(TourStep::Reject);
                    progress.rejected = receipt.task.as_ref().map(|task| task.id.clone());
                }),
                _ => {}
            },
            Message::CommandEnded(BackgroundCommand::Merge(_), Ok(_)) => self.complete(TourStep::Merge),
            _ => {}
        }
    }

    /// Records the steps that are done by being on the screen.
    pub(super) fn record_screen_in_tour(&mut self) {
        let Some(tour) = &self.tour else { return };
        let has_diff = self.context() == Context::Review
            && self.diff_view().is_some_and(|diff_view| !diff_view.files.is_empty());
        let is_rework = self.task().is_some_and(|task| {
            tour.progress.rejected.as_ref() == Some(&task.id)
                && self.snapshot.awaits_decision(task)
                && self.diff_view().is_some_and(|diff_view| diff_view.is_since_rejection)
        });
        let steps = [
            (TourStep::ReadDiff, has_diff),
            (TourStep::Start, self.is_supervised()),
            (TourStep::ReadRework, has_diff && is_rework),
            (TourStep::Stop, self.snapshot.is_team_stopped()),
        ];
        for (step, is_done) in steps {
            if is_done {
                self.complete(step);
            }
        }
    }

    pub(super) fn open_page(&mut self) {
        if self.tour.is_some() {
            self.tell(phrase!("Opening the web page", "正在打开网页"));
            self.work(Job::OpenPage);
            // The opener may not return until the browser closes. If it fails, the PM gets the address.
            self.complete(TourStep::OpenPage);
        }
    }

    pub(super) fn toggle_tour(&mut self) {
        self.change_tour(|progress| progress.is_hidden = !progress.is_hidden);
    }

    fn complete(&mut self, step: TourStep) {
        self.change_tour(|progress| _ = progress.done.insert(step));
    }

    fn change_tour(&mut self, change: impl FnOnce(&mut TourProgress)) {
        let Some(tour) = &mut self.tour else { return };
        let mut progress = tour.progress.clone();
        change(&mut progress);
        if progress != tour.progress {
            tour.progress = progress.clone();
            self.work(Job::Write(Write::SaveTour(progress)));
        }
    }
}
