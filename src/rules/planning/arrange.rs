//! Checks a breakdown against the board, and puts its tasks in the order in which to add them.

use std::collections::HashSet;

use super::{Breakdown, PlannedTask};
use crate::board::{NewTask, RoleName, State, Task};
use crate::phrase::{listed, phrase};
use crate::printable::one_line;
use crate::rules::faults::Faults;
use crate::rules::{CheckedBoard, PathSet, graph, is_inside};

const MOST_TASKS: usize = 100;

pub struct Part {
    pub key: String,
    /// The task's `depends_on` holds only tasks that are already on the board.
    pub task: NewTask,
    /// The keys of the parts that it depends on.
    pub after: Vec<String>,
}

/// Checks a breakdown against the board that it is to be added to.
pub struct BreakdownChecker<'a> {
    pub checked: &'a CheckedBoard,
    /// The task that is split, with the files that the PM granted it.
    pub whole: Option<&'a Task>,
    pub may_grant: bool,
}

impl BreakdownChecker<'_> {
    /// Returns the parts, each after those that it depends on, and otherwise in the given order.
    pub fn arrange(&self, breakdown: &Breakdown, faults: &mut Faults) -> Vec<Part> {
        let least = if self.whole.is_some() { 2 } else { 1 };
        if !(least..=MOST_TASKS).contains(&breakdown.tasks.len()) {
            faults.add(phrase!(
                "`tasks` must have {least} to {MOST_TASKS} tasks",
                "`tasks` 须有 {least} 到 {MOST_TASKS} 个任务"
            ));
            return Vec::new();
        }
        let keys: Vec<String> = breakdown.tasks.iter().map(|task| one_line(&task.key)).collect();
        for (at, key) in keys.iter().enumerate() {
            faults.required(&format!("tasks[{at}].key"), key);
            if keys[..at].contains(key) {
                faults.add(phrase!("the key `{key}` is used twice", "key `{key}` 重复"));
            } else if self.checked.board.task(key).is_some() {
                faults.add(phrase!(
                    "the key `{key}` is the ID of a task on the board",
                    "key `{key}` 是任务板上已有的 ID"
                ));
            }
        }
        let parts = breakdown.tasks.iter().map(|task| self.part(task, &keys, faults)).collect();
        let parts = in_order(parts, faults);
        self.check_overlaps(&parts, faults);
        parts
    }

    fn part(&self, planned: &PlannedTask, keys: &[String], faults: &mut Faults) -> Part {
        let lines = |texts: &[String]| {
            let mut seen = HashSet::new();
            let lines = texts.iter().map(|text| one_line(text));
            lines.filter(|line| !line.is_empty() && seen.insert(line.clone())).collect::<Vec<_>>()
        };
        let key = one_line(&planned.key);
        let (after, outside): (Vec<_>, _) =
            lines(&planned.depends_on).into_iter().partition(|name| keys.contains(name));
        let mut task = NewTask {
            title: faults.required(&format!("{key}.title"), &one_line(&planned.title)),
            owner: self.owner(&key, planned, faults),
            criteria: lines(&planned.criteria),
            context: lines(&planned.context),
            files: lines(&planned.files),
            priority: planned.priority,
            exclusive: planned.exclusive,
            ..NewTask::default()
        };
        if task.criteria.is_empty() {
            faults.add(phrase!("`{key}` has no acceptance criteria", "`{key}` 没有验收标准"));
        }
        if task.priority.is_some_and(|priority| priority > 3) {
            faults.add(phrase!("the priority of `{key}` is not 0 to 3", "`{key}` 的优先级须为 0 到 3"));
        }
        for name in &outside {
            let board = &self.checked.board;
            let leads_back = |other: &Task| {
                self.whole.is_some_and(|whole| whole.id == other.id || graph::needs(board, other, whole))
            };
            match board.task(name) {
                None => faults.add(phrase!(
                    "`{key}` depends on `{name}`, which is no key here and no task on the board",
                    "`{key}` 依赖的 `{name}` 既不是这里的 key，也不是任务板上的任务"
                )),
                Some(other) if other.state == State::Cancelled => {
                    faults.add(phrase!(
                        "`{key}` depends on {name}, which is cancelled",
                        "`{key}` 依赖的 {name} 已取消"
                    ));
                }
                Some(other) if leads_back(other) => faults.add(phrase!(
                    "dependency cycle: `{key}` depends on {name}, which will wait for the parts",
                    "循环依赖：`{key}` 依赖 {name}，而后者要等待拆分出的任务"
                )),
                Some(other) if task.depends_on.contains(&other.id) => {}
                Some(other) => task.depends_on.push(other.id.clone()),
            }
        }
        self.check_files(&key, &task, faults);
        if let Some(whole) = self.whole {
            inherit(&mut task, whole, after.is_empty());
        }
        Part { key, task, after }
    }

    fn owner(&self, key: &str, planned: &PlannedTask, faults: &mut Faults) -> Option<RoleName> {
        let roles = listed(self.checked.team.agents().map(|role| &role.name));
        let named =
            planned.owner.as_deref().map(one_line).filter(|name| !name.is_empty()).map(RoleName::from);
        let Some(name) = named else {
            if self.whole.is_none() && !roles.is_empty() {
                faults.add(phrase!(
                    "`{key}` has no owner; the roles are {roles}",
                    "`{key}` 没有负责人；现有角色：{roles}"
                ));
            }
            return self.whole.and_then(|whole| whole.owner.clone());
        };
        let known = self.checked.known_name(&name).cloned();
        let owner =
            known.or_else(|| name.is_pm().then(RoleName::pm)).or(roles.is_empty().then(|| name.clone()));
        if owner.is_none() {
            faults.add(phrase!(
                "the owner of `{key}` is {name}, which is no role; the roles are {roles}",
                "`{key}` 的负责人 {name} 不是角色；现有角色：{roles}"
            ));
        }
        owner
    }

    fn check_files(&self, key: &str, task: &NewTask, faults: &mut Faults) {
        for path in &task.files {
            let Some(owner) = task.owner.as_ref().filter(|_| is_inside(path)) else {
                if !is_inside(path) {
                    faults.add(phrase!(
                        "`{key}` names {path}, which is outside the repository",
                        "`{key}` 的 {path} 在仓库之外"
                    ));
                } else if !self.may_grant && self.grants(&RoleName::default(), path) {
                    faults.add(phrase!(
                        "`{key}` needs an owner to name {path}",
                        "`{key}` 须有负责人才能写 {path}"
                    ));
                }
                continue;
            };
            let is_granted = self.whole.is_some_and(|whole| {
                let (team, board) = (&self.checked.team, &self.checked.board);
                let is_open =
                    || team.breach(board, owner, Some(whole), &path.trim_matches('/').into()).is_none();
                whole.is_owned_by(owner)
                    && (whole.files.contains(path) || (PathSet::new(&whole.files).covers(path) && is_open()))
            });
            if !self.may_grant && !is_granted && self.grants(owner, path) {
                faults.add(phrase!(
                    "`{key}` names {path}, which only the PM may grant to {owner}",
                    "`{key}` 写了 {path}，但只有 PM 可以把它授权给 {owner}"
                ));
            }
        }
    }

    fn grants(&self, owner: &RoleName, pattern: &str) -> bool {
        self.checked.team.is_grant(&self.checked.board, owner, pattern)
    }

    /// The parts of a split take their task's place, so only a new plan is compared with the
    /// board's tasks.
    fn check_overlaps(&self, parts: &[Part], faults: &mut Faults) {
        let board = &self.checked.board;
        let is_open =
            |task: &&Task| !task.state.is_closed() && task.state != State::Approved && !task.exclusive;
        let open: Vec<&Task> = board.tasks.iter().filter(is_open).filter(|_| self.whole.is_none()).collect();
        let files: Vec<PathSet> = parts.iter().map(|part| PathSet::new(&part.task.files)).collect();
        for (at, part) in parts.iter().enumerate().filter(|(_, part)| !part.task.exclusive) {
            let mut before = vec![part];
            for earlier in parts[..at].iter().rev() {
                if before.iter().any(|later| later.after.contains(&earlier.key)) {
                    before.push(earlier);
                }
            }
            let depends_on = before.iter().flat_map(|part| part.task.depends_on.clone()).collect();
            let probe = Task { depends_on, ..Task::default() };
            let beside = parts[..at].iter().zip(&files).filter_map(|(other, other_files)| {
                let is_apart = other.task.exclusive || before.iter().any(|earlier| earlier.key == other.key);
                Some((other.key.as_str(), files[at].overlap(other_files).filter(|_| !is_apart)?.to_owned()))
            });
            let on_board = open.iter().filter_map(|other| {
                let path = files[at].overlap(&PathSet::new(&other.files))?.to_owned();
                (!graph::needs(board, &probe, other)).then_some((other.id.as_str(), path))
            });
            let key = &part.key;
            for (other, path) in beside.chain(on_board) {
                faults.add(phrase!(
                    "`{key}` and `{other}` would run in parallel and may both change {path}: add a dependency, or narrow the files",
                    "`{key}` 和 `{other}` 会并行且都可能修改 {path}：请添加依赖，或缩小文件范围"
                ));
            }
        }
    }
}

/// Gives a part what it lacks from the task that was split. Only the first parts get that task's
/// dependencies, since later parts wait for those parts.
fn inherit(part: &mut NewTask, whole: &Task, is_first: bool) {
    fn add_new<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
        let new: Vec<T> = more.iter().filter(|item| !list.contains(item)).cloned().collect();
        list.extend(new);
    }
    add_new(&mut part.depends_on, if is_first { &whole.depends_on } else { &[] });
    add_new(&mut part.context, &whole.context);
    if part.files.is_empty() && part.owner == whole.owner {
        part.files.clone_from(&whole.files);
    }
    part.priority = part.priority.or(whole.priority);
    part.exclusive |= whole.exclusive;
}

/// Sorts the parts by their dependencies. Parts that wait on a cycle are left out, and the cycle is
/// a fault.
fn in_order(mut waiting: Vec<Part>, faults: &mut Faults) -> Vec<Part> {
    let blocker =
        |waiting: &[Part], part: &Part| waiting.iter().position(|other| part.after.contains(&other.key));
    let mut ordered = Vec::new();
    while let Some(free) = waiting.iter().position(|part| blocker(&waiting, part).is_none()) {
        ordered.push(waiting.remove(free));
    }
    // Each part that is left waits for another, so following them leads into a cycle.
    let mut path: Vec<usize> = Vec::new();
    let mut next = (!waiting.is_empty()).then_some(0);
    while let Some(at) = next {
        if let Some(start) = path.iter().position(|seen| *seen == at) {
            let keys: Vec<&str> =
                path[start..].iter().chain([&at]).map(|&at| waiting[at].key.as_str()).collect();
            faults.add(phrase!("dependency cycle: {}", "循环依赖：{}", keys.join(" → ")));
            break;
        }
        path.push(at);
        next = blocker(&waiting, &waiting[at]);
    }
    ordered
}
