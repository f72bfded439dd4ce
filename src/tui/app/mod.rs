//! The control room's state, and what each message does to it.

mod clones;
mod decisions;
mod doctor;
mod editing;
mod evidence;
mod gallery;
mod granting;
mod inbox;
mod input;
mod marks;
mod menus;
mod navigation;
mod needs;
mod rereading;
mod review;
mod settings;
mod teaching;
mod team;
mod terminals;
mod titles;
mod tour;
mod trying;
mod typing;
mod visit;
mod work_facts;

use self::rereading::Rereading;
use self::visit::Visit;
use self::work_facts::FactsCache;
use super::state::held_key::HeldKey;
use super::state::inbox::Inbox;
use super::state::reading::Reading;
use crate::ops::Warned;
use std::collections::BTreeSet;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use self::tour::Tour;
use super::actions::Context;
use super::keymap::Keymap;
use super::message::{Effect, Job, Message, Write};
use super::state::diff_view::DiffView;
use super::state::field::Field;
use super::state::gallery::Gallery;
use super::state::kanban::Kanban;
use super::state::layout::FrameLayout;
use super::state::menu::Menu;
use super::state::panes::Panes;
use super::state::plan::Plan;
use super::state::preview::Preview;
use super::state::settings::Settings;
use super::state::task_form::TaskForm;
use super::state::timeline::{self, Timeline};
use crate::board::{Task, TaskId};
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::history::HistorySummary;
use crate::language::Language;
use crate::ops::ProjectFacts;
use crate::ops::background::BackgroundCommand;
use crate::ops::live::Update;
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::runtime::doctor::Diagnosis;
use crate::store::ReviewDraft;

const COMMIT_GRACE: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Inbox,
    Board,
    Review,
    Agents,
    Plan,
    Timeline,
}

impl Tab {
    pub const ALL: [Self; 6] =
        [Self::Inbox, Self::Board, Self::Review, Self::Agents, Self::Plan, Self::Timeline];
}

pub enum Dialog {
    Menu(Menu),
    Field(Box<Field>),
    Form(Box<TaskForm>),
    Settings(Box<Settings>),
    Help {
        scroll: usize,
    },
    Doctor {
        found: Vec<Diagnosis>,
        scroll: usize,
    },
    /// Shows the state and the output of [`App::preview`].
    Preview,
    Gallery(Gallery),
    /// Shows the brief that a run was given, or the digest.
    Text {
        title: &'static str,
        text: String,
        scroll: usize,
    },
}

/// A notice is shown until the next key.
pub enum Notice {
    News(Phrase),
    Failure(Error),
}

/// One task's text and history, over whichever tab opened it.
pub struct Detail {
    pub task: TaskId,
    pub scroll: usize,
}

pub struct Opening {
    pub name: String,
    pub snapshot: Arc<Snapshot>,
    pub drafts: Result<BTreeMap<TaskId, ReviewDraft>>,
    pub last_visit: Option<Timestamp>,
    pub keymap: Keymap,
    pub language: Language,
    pub now: Timestamp,
    pub zone: TimeZone,
    pub is_in_tmux: bool,
    pub tour: Option<Tour>,
}

pub struct App {
    pub name: String,
    pub language: Language,
    pub keymap: Keymap,
    pub now: Timestamp,
    pub zone: TimeZone,

    pub snapshot: Arc<Snapshot>,
    pub summary: Arc<HistorySummary>,
    /// When history was last summarized. Agents count as quiet as of then, since later activity is not yet known.
    summarized_at: Option<Timestamp>,
    pub inbox: Inbox,
    pub work_facts: FactsCache,
    rereading: Rereading,
    pub visit: Visit,
    /// These tasks are marked, so that one key acts on them all.
    pub marked: BTreeSet<TaskId>,
    unread_decisions: Vec<needs::UnreadDecision>,
    can_undo: bool,
    approve_key: HeldKey,
    /// A review goes back to this tab.
    review_origin: Tab,
    /// Says why the files cannot be read now.
    pub trouble: Option<Error>,
    pub is_polling: bool,
    /// Says why the last commit has to wait.
    pub commit_delay: Option<Error>,

    pub tab: Tab,
    pub kanban: Kanban,
    pub panes: Panes,
    pub plan: Plan,
    pub timeline: Timeline,
    pub review: Option<DiffView>,
    /// Holds the diff that was opened from the timeline.
    pub commit: Option<DiffView>,
    pub is_split: bool,
    pub is_zoomed: bool,
    pub detail: Option<Detail>,
    /// Shows how the board is read, over whichever tab opened it.
    pub reading: Option<Reading>,
    pub dialog: Option<Dialog>,
    /// This is the latest preview, which may have ended.
    pub preview: Option<Preview>,
    pub notice: Option<Notice>,
    pub layout: FrameLayout,
    /// These background commands are under way.
    pub commands: Vec<BackgroundCommand>,
    is_in_tmux: bool,
    /// The project is looked at when the settings are opened.
    facts: Option<ProjectFacts>,
    /// Only the sample has a tour.
    pub tour: Option<Tour>,

    /// Changes that still wait for their commit are mentioned from this time on.
    commit_due: Option<Timestamp>,
    drafts: BTreeMap<TaskId, ReviewDraft>,
    /// Holds the draft that the latest rejection used, which its undo gives back.
    spent_draft: Option<(TaskId, ReviewDraft)>,
    /// These forms are being written, the oldest first.
    sent_forms: VecDeque<TaskForm>,
    /// Holds each task's commits that have been on the screen.
    shown: HashMap<TaskId, Vec<ObjectId>>,
    /// The inbox goes back to the task of this undo once the snapshot has it.
    undone: Option<needs::UnreadDecision>,
    /// Approvals that were typed ahead come back with these warnings too, and do not ask again.
    asked_about: Option<Warned>,
    /// This task was just added, and is selected once the board has it.
    awaited: Option<TaskId>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(opening: Opening) -> Self {
        let Opening { name, snapshot, drafts, last_visit, keymap, language, now, zone, is_in_tmux, tour } =
            opening;
        let mut app = Self {
            name,
            language,
            keymap,
            now,
            zone,
            snapshot,
            summary: Arc::default(),
            summarized_at: None,
            inbox: Inbox::default(),
            work_facts: FactsCache::default(),
            rereading: Rereading::default(),
            visit: Visit::after(last_visit, now),
            marked: BTreeSet::new(),
            unread_decisions: Vec::new(),
            can_undo: false,
            approve_key: HeldKey::default(),
            review_origin: Tab::Board,
            trouble: None,
            is_polling: false,
            commit_delay: None,
            tab: Tab::Board,
            kanban: Kanban::default(),
            panes: Panes::default(),
            plan: Plan::default(),
            timeline: Timeline::default(),
            review: None,
            commit: None,
            is_split: false,
            is_zoomed: false,
            detail: None,
            reading: None,
            dialog: None,
            preview: None,
            notice: drafts.as_ref().err().cloned().map(Notice::Failure),
            layout: FrameLayout::default(),
            commands: Vec::new(),
            is_in_tmux,
            facts: None,
            tour,
            commit_due: Some(now),
            drafts: drafts.unwrap_or_default(),
            spent_draft: None,
            sent_forms: VecDeque::new(),
            shown: HashMap::new(),
            undone: None,
            asked_about: None,
            awaited: None,
            effects: Vec::new(),
        };
        app.arrange();
        app.select_first_decision();
        if app.returns_to_entries() {
            app.tab = Tab::Inbox;
        }
        app.effects.clear();
        app
    }

    pub fn update(&mut self, message: Message, now: Timestamp) -> Vec<Effect> {
        self.now = now;
        let shown = (self.task_id(), self.context());
        // A clock that is set back does not put this off.
        self.commit_due =
            self.commit_due.map(|due| now.checked_add(COMMIT_GRACE).map_or(due, |latest| due.min(latest)));
        self.record_outcome_in_tour(&message);
        match message {
            Message::Input(event) => self.handle_input(event),
            Message::Drawn => {
                self.after_drawing();
                self.request_work_facts();
                self.fit_pictures();
            }
            Message::Tick => {
                self.summarize_if_quiet();
                self.refresh_needs();
            }
            Message::Facts(task, facts) => self.work_facts.take(task, facts),
            Message::Digested(digest) => self.visit.take(digest),
            Message::DigestAsked(digest) => self.show_digest(&digest),
            Message::Pictures(task, pictures) => self.take_pictures(&task, pictures),
            Message::Fitted(fitting, fitted) => self.take_fitted(&fitting, fitted),
            Message::CommandEnded(command, outcome) => self.take_report(&command, outcome),
            // The one error is that there is no brief, which the screen says in its own words.
            Message::Brief(brief) => self.show_brief(brief.ok()),
            Message::Identified(Ok(own)) => self.show_identity(&own),
            Message::Diagnosed(found) => self.show_diagnoses(found),
            Message::Cautions(cautions) => self.show_cautions(cautions),
            Message::Watched(update, activity) => {
                self.panes.activity = *activity;
                self.panes.arrange(update.snapshot.agents());
                self.take_update(update);
            }
            Message::Surveyed(facts) => self.facts = Some(facts),
            Message::Summarized(summary) => self.take_summary(summary),
            Message::Loaded(subject, loaded) => self.take_loaded(&subject, loaded),
            Message::Coloured(chunk, colours) => self.take_colours(chunk, colours),
            Message::Timeline(filter, Ok(entries)) if filter == self.timeline.filter => {
                self.timeline.take(entries)
            }
            Message::Timeline(_, Ok(_)) => {}
            Message::Warned(warned) => self.ask_about_warnings(warned),
            Message::Unseen(task, loaded) => self.show_unseen(task, loaded),
            Message::Written(outcome, draft) => self.take_written(outcome, draft),
            Message::Committed(receipt, outcome) => self.take_committed(receipt, outcome),
            Message::Previewed(handle, news) => self.take_preview_news(&handle, news),
            Message::PreviewEnded(handle, ending) => self.take_preview_ending(&handle, ending),
            Message::Terminal(Ok(news)) => self.take_terminal_news(news),
            Message::PageOpened(Ok(())) => {}
            Message::PageOpened(Err(error)) | Message::Terminal(Err(error)) => self.fail(error),
            Message::EditorReady(copy) if self.is_in_tmux => {
                self.tell(phrase!(
                    "The editor has the keys. To stop the team, come back to this pane",
                    "按键现在归编辑器。要停止团队，请先切回此窗格"
                ));
                self.work(Job::EditInTmux(copy));
            }
            Message::EditorReady(copy) | Message::EditorHasNoPane(copy) => {
                self.effects.push(Effect::RunEditor(copy))
            }
            Message::Timeline(_, Err(error)) | Message::Identified(Err(error)) | Message::Trouble(error) => {
                self.fail(error)
            }
        }
        // What was read of another task, or in another view, may be out of date by now.
        if (self.task_id(), self.context()) != shown {
            self.work_facts.expire(self.task_id().as_ref());
        }
        self.reread_if_due();
        self.record_screen_in_tour();
        std::mem::take(&mut self.effects)
    }

    pub fn context(&self) -> Context {
        match self.tab {
            _ if self.detail.is_some() => Context::Detail,
            _ if self.reading.is_some() => Context::Reading,
            Tab::Inbox => Context::Inbox,
            Tab::Board => Context::Board,
            Tab::Review => Context::Review,
            Tab::Agents => Context::Agents,
            Tab::Plan => Context::Plan,
            Tab::Timeline if self.commit.is_some() => Context::Review,
            Tab::Timeline => Context::Timeline,
        }
    }

    /// Returns the task that a decision would be about.
    pub fn task(&self) -> Option<&Task> {
        let board = &self.snapshot.board;
        match (&self.detail, self.tab) {
            (Some(detail), _) => board.task(detail.task.as_str()),
            _ if self.reading.is_some() => None,
            (None, Tab::Inbox) => board.task(self.inbox.selected()?.tasks.first()?.as_str()),
            (None, Tab::Board) => self.kanban.task(board),
            (None, Tab::Review) => board.task(self.review.as_ref()?.task()?.as_str()),
            (None, Tab::Plan) => board.task(self.plan.selected()?.as_str()),
            (None, Tab::Agents) => match self.panes.run(self.panes.cursor).filter(|run| run.ending.is_none())
            {
                Some(run) => board.task(run.task.as_ref()?.as_str()),
                None => self.snapshot.current_task(self.panes.selected()?),
            },
            (None, Tab::Timeline) => None,
        }
    }

    pub fn is_commit_overdue(&self) -> bool {
        self.commit_due.is_some_and(|due| due <= self.now)
    }

    fn task_id(&self) -> Option<TaskId> {
        self.task().map(|task| task.id.clone())
    }

    fn take_update(&mut self, update: Update) {
        (self.snapshot, self.trouble, self.is_polling) = (update.snapshot, update.trouble, update.is_polling);
        if self.snapshot.uncommitted == 0 {
            (self.commit_delay, self.commit_due) = (None, None);
        } else if self.commit_due.is_none() {
            self.commit_due = self.now.checked_add(COMMIT_GRACE).ok();
        }
        if !update.is_news {
            return self.summarize_if_quiet();
        }
        self.arrange();
        self.refresh_digest();
        self.rereading.ask(update.git_changed);
    }

    fn arrange(&mut self) {
        let board = &self.snapshot.board;
        self.kanban.arrange(board);
        if let Some(reading) = &mut self.reading {
            reading.arrange(board);
        }
        let awaited = self.awaited.take_if(|id| board.task(id.as_str()).is_some());
        if let Some(added) = &awaited {
            self.kanban.select(board, added);
        }
        self.marked.retain(|id| board.task(id.as_str()).is_some_and(|task| !task.state.is_closed()));
        self.can_undo = crate::ops::has_decision_to_undo(&self.snapshot);
        self.panes.arrange(self.snapshot.agents());
        if self.tab == Tab::Plan {
            self.plan.arrange(&self.snapshot);
        }
        self.refresh_needs();
        self.return_to_undone();
    }

    fn read_timeline(&mut self) {
        self.timeline.limit = self.timeline.limit.max(timeline::PAGE);
        self.work(Job::Timeline(self.timeline.filter.clone(), self.timeline.limit, self.snapshot.clone()));
    }

    fn work(&mut self, job: Job) {
        self.asked_about.take_if(|_| matches!(job, Job::Write(Write::ApproveIfShown(..))));
        self.effects.push(Effect::Work(job));
    }

    /// News never covers a failure that has not been read.
    fn tell(&mut self, news: Phrase) {
        if !matches!(self.notice, Some(Notice::Failure(_))) {
            self.notice = Some(Notice::News(news));
        }
    }

    fn fail(&mut self, error: Error) {
        self.notice = Some(Notice::Failure(error));
    }
}
