//! Every tool: who is offered it, when to use it, and the operation behind it.

use std::time::Duration;

use super::arguments as with;
use super::arguments::Settlement;
use super::tool::{Audience, Tool, answer};
use crate::api;
use crate::board::{NewTask, RoleName, State, TaskId};
use crate::ops::{self, Rejection, Selection, WaitLimit};
use crate::rules::question::Question;

pub fn all() -> Vec<Tool> {
    let reading = reading().into_iter().map(Tool::read_only);
    reading
        .chain(working())
        .chain(leading())
        .chain(deciding())
        .chain(super::duties::all())
        .chain(merging())
        .collect()
}

fn reading() -> [Tool; 5] {
    [
        Tool::new(
            "brief",
            Audience::Named,
            "Call this first, after a restart, and after each claim. Gives who you are, what you may not do, \
             the project's conventions, and your task with its criteria, last review and context.",
            |client, with::Brief { id }| {
                let (name, id) = (client.name.clone().unwrap_or_else(RoleName::pm), id.map(TaskId::from));
                Ok(ops::brief(&client.project, &name, id.as_ref(), client.language)?.text.into())
            },
        ),
        Tool::new(
            "next",
            Audience::Writers(State::InProgress),
            "Use when you have nothing to do. Names the task that you should claim next, rejected work first, \
             or for a lead or verifier the one to check; or null. \
             With wait_seconds it waits for one, which costs less than asking again.",
            |client, with::Next { wait_seconds }| {
                let timeout = WaitLimit::For(Duration::from_secs(wait_seconds.into()));
                let (snapshot, task) = ops::next(&client.project, client.name.as_ref(), timeout)?;
                answer(api::Next::of(&snapshot, task.as_ref()))
            },
        ),
        Tool::new(
            "list",
            Audience::Anyone,
            "Use to see the whole board, or who is working on what. Lists tasks in board order, and says \
             whether the team is stopped.",
            |client, with::List { state, owner }| {
                let snapshot = ops::read(&client.project)?;
                let tasks = snapshot.select(state.as_slice(), owner.map(RoleName::from).as_ref())?;
                answer(api::List::of(
                    &snapshot,
                    &tasks,
                    &ops::activities(&client.project, &snapshot),
                    client.language,
                ))
            },
        ),
        Tool::new(
            "show",
            Audience::Anyone,
            "Use to read one task in full: its criteria, its commits, and its history, which holds the PM's answers.",
            |client, with::OneTask { id }| {
                let snapshot = ops::read(&client.project)?;
                answer(api::Show::of(
                    &snapshot,
                    &ops::show(&client.project, &snapshot, &id.into())?,
                    client.language,
                ))
            },
        ),
        Tool::new(
            "diff",
            Audience::Anyone,
            "Use before you submit or judge a task, to see its changes as the PM will, with any that are not \
             its owner's to make.",
            |client, with::Diff { id, since_rejection, stat }| {
                let diff = ops::diff(&client.project, &ops::read(&client.project)?, &id.into())?;
                answer(api::Diff::of(&diff, &diff.shown(since_rejection)?, !stat, client.language))
            },
        ),
    ]
}

fn working() -> [Tool; 7] {
    [
        Tool::new(
            "claim",
            Audience::Writers(State::InProgress),
            "Use before you start on a task that is ready or rejected. If it is refused, call `next` for another.",
            |client, with::OneTask { id }| {
                client.change(|project, caller| ops::claim(project, caller, &id.into()))
            },
        ),
        Tool::new(
            "submit",
            Audience::Writers(State::Submitted),
            "Use when your task meets its criteria and your work is committed, with the task's ID in the branch's \
             name or in each commit message. Hands it in for review.",
            |client, with::Submit { id, message, problems }| {
                client.change(|project, caller| {
                    ops::submit(project, caller, &id.into(), message.as_deref(), &problems)
                })
            },
        ),
        Tool::new(
            "note",
            Audience::Named,
            "Use to record progress or a choice that the next reader of the task should know. Nobody is alerted.",
            |client, with::Message { id, message }| {
                client.change(|project, caller| ops::note(project, caller, &id.into(), &message))
            },
        ),
        Tool::new(
            "tell",
            Audience::Named,
            "Use to pass another role something that it needs soon, such as a renamed field. It expires unread; \
             use `note` for what must last.",
            |client, with::Tell { role, message }| {
                client.change(|project, caller| ops::tell(project, caller, &role.into(), &message))
            },
        ),
        Tool::new(
            "ask",
            Audience::Agents,
            "Use when you need the PM: for a question, a file that is not yours, or to have a task blocked or \
             split. The answer appears in the task's history.",
            |client, with::Ask { id, message, request, options, default }| {
                let question = Question { text: message, options, default };
                client.change(|project, caller| ops::ask(project, caller, &id.into(), request, &question))
            },
        ),
        Tool::new(
            "ack",
            Audience::Agents,
            "Use when `brief` says that your task or its context has changed, once you have brought your work in line.",
            |client, with::OneTask { id }| {
                client.change(|project, caller| ops::acknowledge(project, caller, &id.into()))
            },
        ),
        Tool::new(
            "stop",
            Audience::Anyone,
            "Use only when going on would do damage. Stops the team, or one role, at once; only the PM can resume.",
            |client, with::Role { role }| {
                let (project, role, language) = (&client.project, role.map(RoleName::from), client.language);
                let receipt = ops::stop(project, client.name.as_ref(), role.as_ref())?;
                let (outcome, report) =
                    (ops::commit(project, &receipt), ops::confirm_stop(project, role.as_ref()));
                answer(api::Stop::of(
                    api::Change::of(&receipt, &outcome, language),
                    report.as_ref(),
                    language,
                ))
            },
        ),
    ]
}

fn leading() -> [Tool; 4] {
    [
        Tool::new(
            "add",
            Audience::LeadsAndPm,
            "Use to hand out new work. Adds a task to the board, and gives its ID.",
            |client, with::Add { title, owner, state, depends_on, criteria, context, files, priority, exclusive }| {
                let state = state.map_or(Ok(State::Ready), |word| client.project.state_named(&word))?;
                let (owner, depends_on) = (owner.map(RoleName::from), depends_on.into_iter().map(TaskId::from).collect());
                let new = NewTask { title, state, owner, depends_on, criteria, context, files, priority, exclusive, ..NewTask::default() };
                client.change(|project, caller| ops::add(project, caller, &new))
            },
        ),
        Tool::new(
            "assign",
            Audience::LeadsAndPm,
            "Use to hand a task that exists to a role under you.",
            |client, with::Assign { id, owner }| client.change(|project, caller| ops::assign(project, caller, &id.into(), Some(&owner.into()))),
        ),
        Tool::new(
            "pass_up",
            Audience::Checkers,
            "Use when you have checked submitted work and it meets its criteria. Puts it before the PM.",
            |client, with::OptionalMessage { id, message }| {
                client.change(|project, caller| ops::set(project, caller, &id.into(), State::InReview, message.as_deref(), false))
            },
        ),
        Tool::new(
            "send_back",
            Audience::Judges,
            "Use when work submitted by another role falls short. Returns it, with what has to change.",
            |client, with::Message { id, message }| {
                client.change(|project, caller| ops::set(project, caller, &id.into(), State::InProgress, Some(&message), false))
            },
        ),
    ]
}

fn deciding() -> [Tool; 9] {
    [
        Tool::new(
            "approve",
            Audience::Pm,
            "Use after reading the `diff` of a task that was handed in, if it meets its criteria.",
            |client, with::Approve { id, seen }| {
                client.change(|project, caller| ops::approve(project, caller, &id.into(), seen.as_deref()))
            },
        ),
        Tool::new(
            "reject",
            Audience::Pm,
            "Use when a task that was handed in falls short. Its owner reads the message and claims it again.",
            |client, with::Message { id, message }| {
                client.change(|project, caller| {
                    ops::reject(project, caller, &id.into(), &Rejection::because(message))
                })
            },
        ),
        Tool::new(
            "block",
            Audience::Pm,
            "Use when a task cannot go on until something outside the board happens. Say what.",
            |client, with::Message { id, message }| {
                client.change(|project, caller| ops::block(project, caller, &id.into(), &message))
            },
        ),
        Tool::new(
            "answer",
            Audience::Pm,
            "Use to answer the open questions on a task.",
            |client, with::Message { id, message }| {
                client.change(|project, caller| ops::answer(project, caller, &id.into(), &message))
            },
        ),
        Tool::new(
            "grant",
            Audience::Pm,
            "Use to narrow a task to some files, or to let it touch one that its owner may not.",
            |client, with::Grant { id, files }| {
                client.change(|project, caller| ops::grant(project, caller, &id.into(), &files))
            },
        ),
        Tool::new(
            "set",
            Audience::Pm,
            "Use to release a draft, unblock, cancel, or mark merged work done. Moves a task to any state.",
            |client, with::Set { id, state, message, force }| {
                client.change(|project, caller| {
                    ops::set(
                        project,
                        caller,
                        &id.into(),
                        project.state_named(&state)?,
                        message.as_deref(),
                        force,
                    )
                })
            },
        ),
        Tool::new(
            "resume",
            Audience::Pm,
            "Use once the reason for a stop is dealt with. Lifts it from the team, or from one role.",
            |client, with::Role { role }| {
                client
                    .change(|project, caller| ops::resume(project, caller, role.map(RoleName::from).as_ref()))
            },
        ),
        Tool::new(
            "undo",
            Audience::Pm,
            "Use when your latest decision was a mistake. Reverses it by a new commit, unless the task has moved on.",
            |client, with::Nothing {}| client.change(ops::undo),
        ),
        Tool::new(
            "patrol",
            Audience::Pm,
            "Use before deciding anything. Lists hand edits that only the PM may make, and reverts or accepts them.",
            |client, with::Patrol { settle }| match settle {
                Some(Settlement::Revert) => {
                    client.change(|project, caller| ops::revert_alerts(project, caller, &Selection::All))
                }
                Some(Settlement::Accept) => {
                    client.change(|project, caller| ops::accept_alerts(project, caller, &Selection::All))
                }
                None => {
                    answer(api::Patrol::of(&ops::patrol(&client.project, client.language)?, client.language))
                }
            },
        ),
    ]
}

fn merging() -> [Tool; 2] {
    [
        Tool::new(
            "merge",
            Audience::Pm,
            "Use after approving. Lands approved tasks on the target branch once the project's check has passed \
             on the merged result, and says of each whether it merged, was sent back, waits or was refused.",
            |client, with::Merge { ids }| {
                let ids: Vec<TaskId> = ids.into_iter().map(TaskId::from).collect();
                let report = ops::merge(&client.project, client.name.as_ref(), &ids, &mut |_| {})?;
                answer(api::Merge::of(&report, client.language))
            },
        ),
        Tool::new(
            "rollback",
            Audience::Pm,
            "Use when merged work does harm. Takes that task alone off the target branch by a new commit, \
             reopens it, and names the tasks built on it.",
            |client, with::Rollback { id, message }| {
                let rolled_back =
                    ops::roll_back(&client.project, client.name.as_ref(), &id.into(), message.as_deref())?;
                answer(api::Rollback::of(&rolled_back, client.language))
            },
        ),
    ]
}
