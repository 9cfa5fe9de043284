//! From suspects that together make the difference, to the fewest that do.

use anyhow::Result;

/// `is_enough` must hold for all of them. Each is left out in turn, and stays out if the rest are enough.
pub fn fewest<T: Clone + PartialEq>(suspects: &[T], mut is_enough: impl FnMut(&[T]) -> Result<bool>) -> Result<Vec<T>> {
    let mut needed = suspects.to_vec();
    for suspect in suspects {
        let fewer: Vec<_> = needed.iter().filter(|it| *it != suspect).cloned().collect();
        if !fewer.is_empty() && is_enough(&fewer)? {
            needed = fewer;
        }
    }
    Ok(needed)
}
