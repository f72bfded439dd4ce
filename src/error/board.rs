//! The messages for the board layer's errors and problems.

use super::Error;
use crate::board::OrderLimit;
use crate::board::{Doubt, EditError, Limit, Place, Problem, ProblemKind, ReadError};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase};

pub fn describe_problem(problem: &Problem) -> Phrase {
    let task = problem.task.clone().unwrap_or_default();
    let (lines, zh_lines) = match problem.lines().unwrap_or_default() {
        [first, last] if first < last => (format!("lines {first}–{last}"), format!("第 {first}–{last} 行")),
        [only, _] => (format!("line {only}"), format!("第 {only} 行")),
    };
    match &problem.kind {
        ProblemKind::DuplicateId { first } => {
            phrase!("duplicate ID {task}, also at {first}", "编号 {task} 重复，另一处在 {first}")
        }
        ProblemKind::ConflictMarkers => phrase!("merge conflict markers", "有合并冲突标记"),
        ProblemKind::UnknownStatus { text } if text.is_empty() => {
            phrase!("{task} has no status", "{task} 没有状态")
        }
        ProblemKind::NoStatuses { count } => phrase!(
            "{count} tasks have no status; `helmroom teach --status =ready` makes them ready",
            "{count} 个任务没有状态；`helmroom teach --status =ready` 可将它们视为就绪"
        ),
        ProblemKind::UnknownStatus { text } => {
            phrase!("{task} has the unknown status \"{text}\"", "{task} 的状态“{text}”无法识别")
        }
        ProblemKind::TwoStatuses { first, second } => {
            phrase!(
                "{task} has two statuses, \"{first}\" and \"{second}\"",
                "{task} 有两个状态：“{first}”和“{second}”"
            )
        }
        ProblemKind::MissingDependency { missing } => {
            phrase!(
                "{task} depends on {missing}, which is missing from the board",
                "{task} 依赖的 {missing} 不在任务板上"
            )
        }
        ProblemKind::Cycle { through } => phrase!("dependency cycle: {}", "循环依赖：{}", listed(through)),
        ProblemKind::UnclosedBlock => {
            phrase!(
                "a code block or comment is never closed, and hides what follows",
                "代码块或注释没有结束，其后的内容被隐藏"
            )
        }
        ProblemKind::BadFrontMatter { cause } => {
            phrase!("bad front matter: {cause}", "front matter 有误：{cause}")
        }
        ProblemKind::UnclearRights { role, label } => phrase!(
            "\"{label}\" on the card of {role} is not wholly understood: write it as a plain list",
            "{role} 角色卡的“{label}”未能完全识别，请写成简单的列表"
        ),
        ProblemKind::Unread { .. } => {
            phrase!("unread: what is on {lines} looks like tasks", "未读取：{zh_lines}看起来像任务")
        }
        ProblemKind::NoTasks { .. } => {
            phrase!("unread: nothing on {lines} was read as a task", "未读取：{zh_lines}中没有读到任何任务")
        }
        ProblemKind::Doubtful { doubt: Doubt::HeadingsMayBeGroups, .. } => phrase!(
            "doubtful: the headings on {lines} were read as tasks, but may only group them",
            "存疑：{zh_lines}的标题被读作任务，但也可能只是分组"
        ),
        ProblemKind::Doubtful { doubt: Doubt::HeadingsMayBeTasks, .. } => phrase!(
            "doubtful: the headings on {lines} were read as groups, but may be the tasks",
            "存疑：{zh_lines}的标题被读作分组，但也可能就是任务"
        ),
        ProblemKind::Doubtful { doubt: Doubt::MayBeNoTasks, .. } => phrase!(
            "doubtful: what is on {lines} was read as tasks, but may be checks or notes",
            "存疑：{zh_lines}被读作任务，但也可能是检查项或说明"
        ),
        ProblemKind::MissingFile => {
            phrase!(
                "`board` lists this, and it is no Markdown file",
                "`board` 列出了它，但没有这个 Markdown 文件"
            )
        }
        ProblemKind::StaleCopies => phrase!(
            "Task Master's task files differ from this file; `task-master generate` writes them again",
            "Task Master 的任务文件与此文件不一致；可用 `task-master generate` 重新生成"
        ),
        ProblemKind::Unreadable(error) => Error::from(error.clone()).cause.clone(),
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Missing { file } => Self::failed(phrase!("{file} does not exist", "{file} 不存在")),
            ReadError::NotUtf8 { file, line } => {
                Self::failed(phrase!("{file} is not UTF-8 text", "{file} 不是 UTF-8 文本"))
                    .at(&Place { file, line })
                    .hint(phrase!("Save it again as UTF-8.", "请另存为 UTF-8 编码。"))
            }
            ReadError::TooLarge { file, limit } => Self::failed(phrase!(
                "{file} is over the limit of {} MB",
                "{file} 超过了 {} MB 的上限",
                limit >> 20
            )),
            ReadError::TooManyFiles { folder, limit } => Self::failed(phrase!(
                "{folder} is over the limit of {limit} task files",
                "{folder} 超过了 {limit} 个任务文件的上限"
            )),
            ReadError::PastLimit { file, limit } => Self::failed(match limit {
                Limit::Lines(most) => {
                    phrase!("{file} is over the limit of {most} lines", "{file} 超过了 {most} 行的上限")
                }
                Limit::LineBytes { line, most } => phrase!(
                    "line {line} of {file} is over the limit of {} MB",
                    "{file} 的第 {line} 行超过了 {} MB 的上限",
                    most >> 20
                ),
                Limit::Tasks(most) => {
                    phrase!("{file} is over the limit of {most} tasks", "{file} 超过了 {most} 个任务的上限")
                }
                Limit::DependenciesOfATask(most) => phrase!(
                    "a task in {file} is over the limit of {most} dependencies",
                    "{file} 中有任务超过了 {most} 个依赖的上限"
                ),
                Limit::Dependencies(most) => phrase!(
                    "{file} is over the limit of {most} dependencies",
                    "{file} 超过了 {most} 个依赖的上限"
                ),
            }),
            ReadError::OutsideRepository { file } => {
                Self::failed(phrase!("{file} leads outside the repository", "{file} 指向仓库之外"))
            }
            ReadError::Io { file, cause } => {
                Self::failed(phrase!("cannot read {file}: {cause}", "无法读取 {file}：{cause}"))
            }
        }
    }
}

impl From<EditError> for Error {
    fn from(error: EditError) -> Self {
        let by_hand =
            phrase!("Nothing was written. Edit the file by hand.", "未写入任何内容，请手动编辑该文件。");
        match error {
            EditError::NoSuchTask(id) => {
                Self::failed(phrase!("there is no task {id} on the board", "任务板上没有任务 {id}"))
            }
            EditError::Ambiguous(problem) => {
                Self::refused(describe_problem(&problem)).at(&problem.place).hint(phrase!(
                    "It is unclear what to change. Fix that in the file first.",
                    "无法确定该改哪里，请先在文件中修正。"
                ))
            }
            EditError::Generated { place, notice } => Self::refused(phrase!(
                "the board is generated, and so read-only: {notice}",
                "任务板由程序生成，只读：{notice}"
            ))
            .at(&place)
            .hint(phrase!("Change what it is generated from.", "请修改生成它的源文件。")),
            EditError::InFencedBlock { place } => Self::refused(phrase!(
                "this needs new lines in a fenced block, where helmroom only changes words in place",
                "这需要在代码块中新增行，而 helmroom 在代码块中只会原地改词"
            ))
            .at(&place)
            .hint(phrase!(
                "Nothing was written. Edit the file by hand, or take the tasks out of the block.",
                "未写入任何内容。请手动编辑该文件，或把任务移出代码块。"
            )),
            EditError::NoSuchStatus { state, known } => {
                let (state, known) = (state.key(), listed(known));
                Self::refused(phrase!(
                    "this board has no status for {state}",
                    "此任务板没有对应 {state} 的状态"
                ))
                .hint(phrase!("Its statuses are {known}.", "现有状态：{known}。"))
            }
            EditError::CannotHold { part, place } => {
                let (english, chinese) = (part.name(Language::English), part.name(Language::Chinese));
                Self::refused(phrase!(
                    "this board cannot hold the new {english}: the task would read as something else",
                    "此任务板写不下新的{chinese}：任务会被读成别的内容"
                ))
                .at(&place)
                .hint(phrase!(
                    "Nothing was written. Word it differently, or edit the file by hand.",
                    "未写入任何内容。请换一种写法，或手动编辑该文件。"
                ))
            }
            EditError::CannotOrder { limit, place } => {
                let cause = match limit {
                    OrderLimit::FileNames => phrase!(
                        "tasks that are files are in the order of their names",
                        "每个任务一个文件时，顺序由文件名决定"
                    ),
                    OrderLimit::OtherColumn => phrase!(
                        "the two tasks are in different columns of the board's file",
                        "这两个任务在任务板文件的不同栏中"
                    ),
                    OrderLimit::OtherList => phrase!(
                        "the two tasks are in unlike tables or lists, or at different depths",
                        "这两个任务所在的表格或列表不同，或层级不同"
                    ),
                };
                Self::refused(cause).at(&place).hint(phrase!(
                    "Nothing was written. A higher priority makes a task start sooner.",
                    "未写入任何内容。提高优先级可以让任务更早开始。"
                ))
            }
            EditError::SharedTitle { title, place } => Self::refused(phrase!(
                "two tasks called “{title}” have no IDs, and only their order tells them apart",
                "两个名为“{title}”的任务都没有编号，只能靠先后顺序区分"
            ))
            .at(&place)
            .hint(phrase!(
                "Nothing was written. Give the later one another title first.",
                "未写入任何内容。请先给靠后的那个换一个标题。"
            )),
            EditError::WouldMisread { place } => {
                Self::failed(phrase!("the change would not read back as intended", "修改后将无法按原意读回"))
                    .at(&place)
                    .hint(by_hand)
            }
        }
    }
}
