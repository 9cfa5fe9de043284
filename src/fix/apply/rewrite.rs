//! A change of some bytes in a file whose content is known.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffTag, capture_diff_slices};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub file: PathBuf,
    /// The digest of what the file must hold. None for a file that must not exist.
    pub from: Option<String>,
    /// In the order of the file, and none overlaps another.
    pub splices: Vec<Splice>,
    pub removes_file: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    pub at: usize,
    /// From 1, for a person.
    pub line: usize,
    pub old: String,
    pub new: String,
}

impl Splice {
    pub fn new(content: &[u8], at: usize, old: &str, new: &str) -> Self {
        Self { at, line: line_at(content, at) + 1, old: old.to_owned(), new: new.to_owned() }
    }
}

impl Rewrite {
    pub fn new(file: PathBuf, content: Option<&[u8]>, mut splices: Vec<Splice>) -> Self {
        splices.sort_by_key(|splice| splice.at);
        Self { file, from: content.map(digest), splices, removes_file: false }
    }

    /// By whole lines. None is no file.
    pub fn between(file: PathBuf, old: Option<&str>, new: Option<&str>) -> Self {
        let [old_lines, new_lines] =
            [old, new].map(|text| Vec::from_iter(text.unwrap_or_default().split_inclusive('\n')));
        let (mut splices, mut at) = (Vec::new(), 0);
        for step in capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
            let (gone, come) = (old_lines[step.old_range()].concat(), new_lines[step.new_range()].concat());
            let end = at + gone.len();
            if step.tag() != DiffTag::Equal {
                splices.push(Splice { at, line: step.old_range().start + 1, old: gone, new: come });
            }
            at = end;
        }
        Self { removes_file: new.is_none(), ..Self::new(file, old.map(str::as_bytes), splices) }
    }

    /// What the file is to hold. None is no file.
    pub fn result(&self, content: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        ensure!(content.map(digest) == self.from, "{} has changed since it was read", self.file.display());
        let (content, mut result, mut done) = (content.unwrap_or_default(), Vec::new(), 0);
        for Splice { at, old, new, .. } in &self.splices {
            let kept = content.get(done..*at).filter(|_| content[*at..].starts_with(old.as_bytes()));
            result.extend_from_slice(kept.with_context(|| format!("a change does not fit {}", self.file.display()))?);
            result.extend_from_slice(new.as_bytes());
            done = at + old.len();
        }
        result.extend_from_slice(&content[done..]);
        Ok((!self.removes_file).then_some(result))
    }

    /// Also takes out the line end with which its result would end.
    pub fn drop_the_last_line_end(&mut self, content: &[u8]) {
        let mut end = content.len();
        let mut index = self.splices.len();
        while index > 0
            && self.splices[index - 1].new.is_empty()
            && self.splices[index - 1].at + self.splices[index - 1].old.len() == end
        {
            index -= 1;
            end = self.splices[index].at;
        }
        if content[..end].ends_with(b"\n") {
            self.splices.insert(index, Splice::new(content, end - 1, "\n", ""));
        }
    }

    /// Where text that this leaves alone stands afterwards. None for text that it touches.
    pub fn moves(&self, at: usize, length: usize) -> Option<usize> {
        let mut moved = at;
        for splice in self.splices.iter().filter(|splice| splice.at < at + length) {
            if splice.at + splice.old.len() > at {
                return None;
            }
            moved = moved + splice.new.len() - splice.old.len();
        }
        Some(moved)
    }
}

pub fn digest(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

/// From 0.
pub fn line_at(content: &[u8], offset: usize) -> usize {
    content[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

pub fn start_of_line(content: &[u8], index: usize) -> usize {
    content.split_inclusive(|&byte| byte == b'\n').take(index).map(<[u8]>::len).sum()
}
