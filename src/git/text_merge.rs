//! Merges two edits of one text, line by line as git does.

/// Returns `None` where the edits touch the same lines.
pub fn merge_texts(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let [base, ours, theirs] = [base, ours, theirs].map(|text| {
        let mut input = git2::MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    let merged = git2::merge_file(&base, &ours, &theirs, None).ok().filter(|it| it.is_automergeable())?;
    String::from_utf8(merged.content().to_vec()).ok()
}
