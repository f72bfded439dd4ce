//! Knows by their names the files that tools leave in a worktree, and that belong in no commit.

use crate::board::RepoPath;

/// Package managers and build tools fill these folders, and can fill them again.
const TOOL_FOLDERS: [&str; 17] = [
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".venv",
    "venv",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".gradle",
    ".terraform",
];
/// These are a tool's only with the folder above them.
const TOOL_SUBFOLDERS: [(&str, &str); 3] = [("target", "debug"), ("target", "release"), ("vendor", "bundle")];
const PRIVATE_FILES: [&str; 7] =
    [".dev.vars", ".netrc", ".pypirc", ".git-credentials", "id_rsa", "id_ecdsa", "id_ed25519"];
const SAMPLE_WORDS: [&str; 7] = ["example", "sample", "template", "dist", "defaults", "schema", "tpl"];

/// Returns the outermost folder of installed packages or cached results that the path lies in.
pub fn tool_folder(path: &RepoPath) -> Option<RepoPath> {
    let is_tools = |folder: &RepoPath| {
        TOOL_FOLDERS.contains(&folder.file_name())
            || TOOL_SUBFOLDERS.contains(&(folder.parent().file_name(), folder.file_name()))
    };
    [path.clone()].into_iter().chain(path.folders()).filter(is_tools).last()
}

/// Tells whether the file is in a folder where a compiler or a test runner keeps what it works out from the code.
pub fn is_build_cache(path: &RepoPath) -> bool {
    const CACHES: [&str; 6] =
        ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".turbo", ".parcel-cache"];
    path.folders().any(|folder| {
        CACHES.contains(&folder.file_name())
            || matches!(
                (folder.parent().file_name(), folder.file_name()),
                ("target", "debug" | "release") | ("node_modules", ".cache" | ".vite")
            )
    }) || path.file_name() == "CACHEDIR.TAG"
        || path.file_name() == ".rustc_info.json"
}

/// Tells whether the file is of a kind that holds one machine's secrets, as `.env` does.
pub fn is_private(path: &RepoPath) -> bool {
    let name = path.file_name();
    let is_environment = name.starts_with(".env.") || name.ends_with(".env");
    let is_sample_or_code = name.split(['.', '-', '_']).any(|word| SAMPLE_WORDS.contains(&word))
        || [".js", ".ts", ".md"].iter().any(|ending| name.ends_with(ending));
    PRIVATE_FILES.contains(&name) || (is_environment && !is_sample_or_code)
}

/// Returns the file or folder that makes a new file a leftover, if it is one.
pub fn leftover(path: &RepoPath) -> Option<RepoPath> {
    tool_folder(path).or_else(|| is_private(path).then(|| path.clone()))
}
