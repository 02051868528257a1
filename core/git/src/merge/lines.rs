//! Finds the lines at which two edits of one text conflict.

use std::ops::{Range, RangeInclusive};

use gix::diff::blob::sources::byte_lines;
use gix::diff::blob::{Hunk, Interner, Token};

use super::histogram::{self, CheckTime};
use crate::Result;

/// These lines conflict in each side's text, counted from 1.
pub(super) type Lines = [Vec<RangeInclusive<usize>>; 2];

/// Returns `None` if the merge is clean. Edits conflict if they overlap or touch, and differ.
pub(super) fn conflicts(
    base: &[u8],
    ours: &[u8],
    theirs: &[u8],
    check_time: CheckTime<'_>,
) -> Result<Option<Lines>> {
    let mut interner = Interner::new(0);
    let [base, texts @ ..] = [base, ours, theirs].map(|text| {
        byte_lines(text)
            .map(|line| interner.intern(line))
            .collect::<Vec<_>>()
    });
    let mut edits = Vec::new();
    for (side, text) in texts.iter().enumerate() {
        edits.extend(
            histogram::diff(&base, text, check_time)?
                .into_iter()
                .map(|hunk| (side, hunk)),
        );
    }
    edits.sort_by_key(|(_, hunk)| hunk.before.start);

    let mut lines = Lines::default();
    for group in touching_groups(&edits) {
        let (Some(our_range), Some(their_range)) = (extent(group, 0), extent(group, 1)) else {
            continue;
        };
        let (ours, theirs) = (&texts[0][our_range.clone()], &texts[1][their_range.clone()]);
        if ours == theirs {
            continue;
        }
        let (same_at_start, same_at_end) = common_ends(ours, theirs);
        for (side, range) in [our_range, their_range].into_iter().enumerate() {
            // A side that has deleted the lines is given the line that has taken their place.
            let first = (range.start + same_at_start + 1).min(texts[side].len().max(1));
            lines[side].push(first..=first.max(range.end - same_at_end));
        }
    }
    Ok((!lines[0].is_empty()).then_some(lines))
}

/// Splits sorted edits wherever a line of the base lies between them that neither side has changed.
fn touching_groups(edits: &[(usize, Hunk)]) -> impl Iterator<Item = &[(usize, Hunk)]> {
    let mut end = 0;
    edits.chunk_by(move |(_, previous), (_, next)| {
        end = previous.before.end.max(end);
        next.before.start <= end
    })
}

/// Returns the lines of one side that stand for all that a group covers, if that side has an edit in it.
fn extent(group: &[(usize, Hunk)], side: usize) -> Option<Range<usize>> {
    let base_start = group.first()?.1.before.start;
    let base_end = group.iter().map(|(_, hunk)| hunk.before.end).max()?;
    let (_, first) = group.iter().find(|edit| edit.0 == side)?;
    let (_, last) = group.iter().rfind(|edit| edit.0 == side)?;
    let start = first.after.start - (first.before.start - base_start);
    let end = last.after.end + (base_end - last.before.end);
    Some(start as usize..end as usize)
}

/// Counts the equal lines at the start, and then those at the end of what is left.
fn common_ends(one: &[Token], other: &[Token]) -> (usize, usize) {
    let start = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let from_end = one[start..].iter().rev().zip(other[start..].iter().rev());
    (start, from_end.take_while(|(a, b)| a == b).count())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::Error;

    #[test]
    fn a_merge_of_many_edits_can_be_ended_part_of_the_way() {
        let text = |edit: &str| {
            (0..100)
                .map(|line| format!("{line}\n{edit}\n"))
                .collect::<Vec<_>>()
                .concat()
        };
        let checks = Cell::new(0);
        let check_time = || match checks.replace(checks.get() + 1) {
            ..10 => Ok(()),
            _ => Err(Error::TimedOut("project".into())),
        };
        let [base, ours, theirs] = ["base", "ours", "theirs"].map(|edit| text(edit).into_bytes());
        let merged = conflicts(&base, &ours, &theirs, &check_time);
        assert!(matches!(merged, Err(Error::TimedOut(_))));
    }
}
