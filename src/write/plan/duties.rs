//! Plans what roles report on one task, and the PM's acceptance of what they propose.

use super::overlay::Overlay;
use super::planning::{self, Added};
use super::tasks::TaskPlanner;
use super::{LocalWrite, Plan};
use crate::board::{Change, EntryKind, State, Task, TaskChange};
use crate::error::{Error, Result};
use crate::history;
use crate::phrase::{Phrase, listed, phrase, say};
use crate::rules::advising::{AdviceReport, Intent};
use crate::rules::faults::tidy;
use crate::rules::ledger_state::{Fact, Mark};
use crate::rules::planning::Breakdown;
use crate::rules::verification::{self, Response, VerdictReport};
use crate::rules::{Action, Advice, Caller, Duty, Pending, moves};

const UNSETTLED: [State; 7] = [
    State::Draft,
    State::Ready,
    State::InProgress,
    State::Submitted,
    State::InReview,
    State::Rejected,
    State::Blocked,
];

impl TaskPlanner<'_> {
    pub fn verdict(&self, report: &VerdictReport) -> Result<Plan> {
        let id = &self.task.id;
        if !matches!(self.caller, Caller::Agent(name) if self.snapshot.team.may_check(name, self.task)) {
            return Err(Error::refused(phrase!(
                "only a verifier or its owner's lead gives a verdict on {id}, and never its owner",
                "只有验证者或负责人的上级可以对 {id} 下结论，负责人自己不行"
            )));
        }
        moves::check_state(self.task, &[State::Submitted, State::InReview])?;
        let verdict = report.on(self.task)?;
        let text = verification::write_verdict(&verdict, self.snapshot.board.language);
        let (state, word, summary) = if verdict.passed {
            (State::InReview, "pass", phrase!("Passed {id} up to the PM", "{id} 合格，已交给 PM"))
        } else {
            (State::InProgress, "fail", phrase!("Sent {id} back to its owner", "{id} 不合格，已退回负责人"))
        };
        let mut plan = if self.task.state == state {
            self.say(Action::Verify, EntryKind::Review, &text)?
        } else {
            self.move_to(Action::Verify, state, Some(&text))?
        };
        let entry = plan.task.as_ref().and_then(|task| task.latest(EntryKind::Review)).cloned();
        let commit = history::work_of(self.project, self.snapshot, self.task)?.ids().pop();
        plan.local
            .extend(entry.zip(commit).map(|(entry, commit)| LocalWrite::Judged(id.clone(), entry, commit)));
        let object = format!("{} ({word}): {}", planning::name(self.task), self.task.title);
        Ok(Plan { object: (!self.task.id_is_generated).then_some(object), summary: Some(summary), ..plan })
    }

    pub fn respond(&self, response: &Response) -> Result<Plan> {
        self.check_own()?;
        let text = verification::write_answers(&response.on(self.task)?, self.snapshot.board.language);
        let plan = self.say(Action::Respond, EntryKind::Note, &text)?;
        let open = verification::named(&plan.task.as_ref().map(verification::unanswered).unwrap_or_default());
        let summary =
            phrase!("Answered on {}; still open: {open}", "已答复 {}；尚未答复：{open}", self.task.id);
        Ok(Plan { summary: (!open.is_empty()).then_some(summary), ..plan })
    }

    pub fn intend(&self, intent: &Intent) -> Result<Plan> {
        self.check_own()?;
        moves::check_state(self.task, &[State::InProgress])?;
        self.put_to_pm(Pending::Intent, &intent.question(self.snapshot.board.language)?)
    }

    pub fn convention(&self, line: &str) -> Result<Plan> {
        moves::check_duty(self.snapshot, self.caller, Duty::Integrator, "convention")?;
        let line = tidy(line);
        let line = line.strip_prefix("- ").unwrap_or(&line);
        if line.is_empty() || line.contains(char::is_control) {
            return Err(Error::usage(phrase!("a convention is one line of text", "一条约定只能是一行文字")));
        }
        let (language, file) = (self.snapshot.board.language, self.snapshot.config.conventions_file());
        let question = say!(language, "Please add this to {file}: {line}", "请求在 {file} 中加入：{line}");
        self.put_to_pm(Pending::Convention(crate::printable::stored(line)), &question)
    }

    pub fn split(&self, parts: &Breakdown) -> Result<Plan> {
        if moves::check_duty(self.snapshot, self.caller, Duty::Coordinator, "split").is_err() {
            self.check_own()?;
        }
        // The change is tried now, so that the agent hears what is wrong instead of the PM.
        let checkout = self.project.checkout();
        let added = self.try_split(&mut Overlay::new(&checkout, &self.snapshot.board), parts)?;
        let question = planning::describe_split(parts, &added, self.snapshot.board.language);
        self.put_to_pm(Pending::Split(parts.clone()), &question)
    }

    pub fn advise(&self, report: &AdviceReport) -> Result<Plan> {
        moves::check_duty(self.snapshot, self.caller, Duty::Coordinator, "advise")?;
        moves::check_state(self.task, &UNSETTLED)?;
        let language = self.snapshot.board.language;
        let advice = report.advice(language)?;
        // Where no supervisor waits to take it to the PM, only a question gets there.
        let is_unheard = || self.project.journal().live_run(&self.caller.name(), &self.task.id).is_none();
        let kind = if matches!(advice, Advice::Pm(_)) && is_unheard() {
            EntryKind::Question
        } else {
            EntryKind::Note
        };
        let note = |text: String| self.say(Action::Advise, kind, &text);
        let mut plan = match &advice {
            Advice::Approach(text) => {
                note(say!(language, "Try another approach: {text}", "换一种做法：{text}"))?
            }
            Advice::StrongerModel => {
                let (model, why) = (self.stronger_model()?, tidy(&report.text));
                note(say!(
                    language,
                    "Try the stronger model {model}. {why}",
                    "改用更强的模型 {model}。{why}"
                ))?
            }
            Advice::Split => Plan { action: Action::Advise, ..self.split(&report.breakdown())? },
            Advice::Pm(text) => note(say!(language, "This needs the PM.\n{text}", "需要 PM 处理。\n{text}"))?,
        };
        plan.facts.push(Fact::Advised(self.task.id.clone(), advice));
        Ok(plan)
    }

    pub fn accept(&self) -> Result<Plan> {
        let (id, language, checkout) = (&self.task.id, self.snapshot.board.language, self.project.checkout());
        let pending = self.snapshot.pending(self.task).ok_or_else(|| {
            Error::refused(phrase!(
                "{id} has no split, intent or convention to accept",
                "{id} 没有待接受的拆分、计划或约定"
            ))
        })?;
        let mut overlay = Overlay::new(&checkout, &self.snapshot.board);
        let (mut plan, mut state) = (Plan::default(), None);
        let (what, answer) = match pending {
            Pending::Intent => {
                plan.facts.extend(self.task.owner.clone().map(|owner| Fact::Intent(id.clone(), owner)));
                (phrase!("the intent", "计划"), say!(language, "Accepted: go ahead.", "已接受，可以动手。"))
            }
            Pending::Convention(line) => {
                let file = self.snapshot.config.conventions_file();
                plan.facts.extend(self.add_line(&mut overlay, &file, line)?);
                (
                    phrase!("the convention", "约定"),
                    say!(language, "Accepted: added to {file}.", "已接受，已加入 {file}。"),
                )
            }
            Pending::Split(parts) => {
                let added = self.try_split(&mut overlay, parts)?;
                (plan, state) = (Plan::of_added(&added), Some(State::Cancelled));
                plan.facts.extend(added.iter().map(|part| Fact::PartOf(part.task.id.clone(), id.clone())));
                let names = listed(added.iter().map(|added| planning::name(&added.task)));
                (
                    phrase!("the split into {names}", "拆分为 {names}"),
                    say!(language, "Accepted: split into {names}.", "已接受，拆分为 {names}。"),
                )
            }
        };
        let entry = self.entry(EntryKind::Answer, Some(&answer));
        overlay.change(&Change::Task(id.clone(), TaskChange { state, entry, ..TaskChange::default() }))?;
        let task = overlay.board.task(id.as_str()).cloned();
        plan.facts.push(Fact::Settled(id.clone()));
        plan.facts.extend(state.and(task.as_ref()).map(|task| Fact::State(id.clone(), Mark::of(task))));
        let Phrase { english, chinese } = what;
        Ok(Plan {
            action: Action::Adopt,
            summary: Some(phrase!("Accepted on {id}: {english}", "已接受 {id} 的提议：{chinese}")),
            body: Some(answer),
            task,
            patch: overlay.into_patch(),
            ..plan
        })
    }

    /// Checks what an owner must have done before it hands its work in.
    pub fn check_handing_in(&self) -> Result<()> {
        let Caller::Agent(name) = self.caller else { return Ok(()) };
        let (id, open) = (&self.task.id, verification::named(&verification::unanswered(self.task)));
        if !open.is_empty() {
            return Err(Error::refused(phrase!(
                "{id} has findings without an answer: {open}",
                "{id} 还有未答复的问题：{open}"
            ))
            .hint(phrase!(
                "Answer each with `helmroom respond {id} FINDING --fixed -m HOW`, or `--not-fixed -m WHY`.",
                "请逐条答复：`helmroom respond {id} 编号 --fixed -m 怎么修的`，或 `--not-fixed -m 理由`。"
            )));
        }
        if self.snapshot.config.role(name).is_some_and(|role| role.plan_first)
            && !self.snapshot.intent_is_accepted(self.task)
        {
            return Err(Error::refused(phrase!(
                "{name} plans first, and the PM has accepted no intent for {id}",
                "{name} 须先提交计划，而 PM 还没有接受 {id} 的计划"
            ))
            .hint(phrase!(
                "`helmroom intend {id}` puts it to the PM.",
                "可用 `helmroom intend {id}` 交给 PM。"
            )));
        }
        Ok(())
    }

    fn check_own(&self) -> Result<()> {
        match self.caller {
            Caller::Agent(name) => moves::check_owner(name, self.task),
            Caller::Pm => Ok(()),
        }
    }

    /// A pending proposal is never replaced, so the PM accepts what the PM has read.
    fn put_to_pm(&self, pending: Pending, question: &str) -> Result<Plan> {
        let id = &self.task.id;
        if self.snapshot.pending(self.task).is_some() {
            return Err(Error::refused(phrase!(
                "{id} already has a proposal before the PM",
                "{id} 已有一项提议在等 PM 决定"
            ))
            .hint(phrase!("The PM has to accept or answer that first.", "需要 PM 先接受或答复。")));
        }
        let plan = self.say(Action::Ask, EntryKind::Question, question)?;
        Ok(Plan { facts: vec![Fact::Proposed(id.clone(), self.caller.name(), pending)], ..plan })
    }

    fn try_split(&self, overlay: &mut Overlay, parts: &Breakdown) -> Result<Vec<Added>> {
        moves::check_state(self.task, &UNSETTLED)?;
        planning::split(overlay, self.snapshot, self.task, parts)
    }

    fn stronger_model(&self) -> Result<&str> {
        let Task { id, owner, .. } = self.task;
        let role = owner.as_ref().and_then(|owner| self.snapshot.config.role(owner));
        role.and_then(|role| role.stronger_model.as_deref()).ok_or_else(|| {
            Error::refused(phrase!(
                "the owner of {id} has no `stronger_model`",
                "{id} 的负责人没有配置 `stronger_model`"
            ))
            .hint(phrase!("Choose `approach`, `split` or `pm`.", "请选择 `approach`、`split` 或 `pm`。"))
        })
    }
}
