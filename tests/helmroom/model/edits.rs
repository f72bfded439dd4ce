//! Random edits to the files under `src/`, for agents and people alike.

use super::code::{Change, Code};
use super::world::World;
use crate::harness::TestProject;

/// Edits one file in `folder`, and returns the change and the paths that it touched.
/// The PM's untracked files are left alone.
pub fn edit(world: &mut World, folder: &TestProject, author: &str) -> (Change, Vec<String>) {
    let before = Code::in_folder(folder);
    let is_checkout = folder.root == world.checkout.root;
    let mut paths: Vec<String> = before.0.keys().map(|name| format!("src/{name}")).collect();
    paths.retain(|path| {
        !(is_checkout && world.seen.uncommitted.get(path).is_some_and(|file| !file.is_tracked()))
    });
    let token = world.token(author);
    let new = format!("src/{token}.txt");
    let kind = if paths.is_empty() { 0 } else { world.random.below(30) };
    let path = world.random.pick(&paths).unwrap_or_default();
    let (what, touched) = match kind {
        0..=6 => {
            folder.write(&new, &lines_of(&token, 6));
            (format!("add {new}"), vec![new])
        }
        7..=8 => {
            std::fs::rename(folder.path(&path), folder.path(&new)).unwrap();
            (format!("rename {path} to {new}"), vec![path, new])
        }
        9 if paths.len() > 2 => {
            folder.remove(&path);
            (format!("delete {path}"), vec![path])
        }
        10..=11 => {
            // Everyone comes back to this one place, so these edits conflict.
            let path = paths.pop().unwrap();
            folder.write(&path, &format!("{}{token}\n", folder.read(&path)));
            (format!("append {token} to {path}"), vec![path])
        }
        _ => (edit_line(world, folder, &path, &token), vec![path]),
    };
    world.log.push(format!("  {author}: {what}"));
    (Change::between(&before, &Code::in_folder(folder)), touched)
}

/// Inserts, replaces or deletes a line, and says which.
pub fn edit_line(world: &mut World, folder: &TestProject, path: &str, token: &str) -> String {
    let text = folder.read(path);
    let mut lines: Vec<&str> = text.lines().collect();
    let at = world.random.below(lines.len().max(1));
    let what = match world.random.below(5) {
        0 if lines.len() > 2 => format!("delete {}", lines.remove(at)),
        1 if lines.len() > 2 => format!("replace {} by {token}", std::mem::replace(&mut lines[at], token)),
        _ => {
            lines.insert(at, token);
            format!("insert {token} as line {}", at + 1)
        }
    };
    folder.write(path, &(lines.join("\n") + "\n"));
    format!("{what} in {path}")
}

pub fn lines_of(token: &str, count: usize) -> String {
    (1..=count).map(|line| format!("{token}.{line}\n")).collect()
}
