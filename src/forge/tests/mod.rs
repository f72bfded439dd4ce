//! Each client against a server on the loopback: a real Gitea, and a stand-in for GitHub.

#[path = "../../../tests/helmroom/gitea/mod.rs"]
mod gitea;
#[path = "../../../tests/helmroom/github/mod.rs"]
mod github;
mod with_gitea;
mod with_github;

use std::time::{Duration, Instant};

use super::*;

fn connect_to(remote: &str, kind: ForgeKind, token: &str) -> Box<dyn Forge> {
    client(token::Token::new(token).unwrap(), RepositoryAddress::new(remote, Some(kind), None).unwrap())
}

fn new_pull_request(branch: &str) -> NewPullRequest<'_> {
    NewPullRequest { branch, base: "main", title: "Add the cart", body: "It adds the cart." }
}

/// Gitea works in the background, so an answer may take a while to become true.
#[track_caller]
fn eventually<T: PartialEq + std::fmt::Debug>(expected: T, ask: impl Fn() -> T) {
    let (started, mut answer) = (Instant::now(), ask());
    while answer != expected && started.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(200));
        answer = ask();
    }
    assert_eq!(answer, expected);
}

/// Returns each comment as `author+ file:line text`, with a minus for an author who may not write.
fn comments(forge: &dyn Forge, number: PullNumber) -> Vec<String> {
    let line = |comment: ReviewComment| {
        let place = comment.file.zip(comment.line).map(|(file, line)| format!("{file}:{line}"));
        assert_eq!(place.is_none(), comment.requests_changes);
        let sign = if comment.can_write { '+' } else { '-' };
        format!("{}{sign} {} {}", comment.author, place.as_deref().unwrap_or("changes"), comment.text)
    };
    forge.review_comments(number).unwrap().into_iter().map(line).collect()
}

fn states(checks: &[Check]) -> Vec<(&str, CheckState)> {
    checks.iter().map(|check| (check.name.as_str(), check.state)).collect()
}
