use crate::facts::spot::Spot;

/// Replaces known text in one file, and only while that file is as it was seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub file: String,
    pub checksum: String,
    /// Each with its new text, the last in the file first, so that none moves another.
    pub replacements: Vec<(Spot, String)>,
}

impl Edit {
    /// One edit for each file. `replacements` come in the order that they were read.
    pub fn of_each_file(replacements: impl IntoIterator<Item = (Spot, String)>) -> Vec<Self> {
        let mut edits: Vec<Self> = Vec::new();
        for (spot, text) in replacements {
            match edits.iter_mut().find(|edit| edit.file == spot.file) {
                Some(edit) => edit.replacements.insert(0, (spot, text)),
                None => edits.push(Self::new(spot, text)),
            }
        }
        edits
    }

    pub fn new(spot: Spot, text: String) -> Self {
        Self { file: spot.file.clone(), checksum: spot.checksum.clone(), replacements: vec![(spot, text)] }
    }

    /// For a file in which `#` starts a comment.
    pub fn commenting_out(spot: &Spot) -> Self {
        Self::new(spot.clone(), format!("# {}", spot.text))
    }
}
