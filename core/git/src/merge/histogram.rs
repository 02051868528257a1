//! Compares two texts by the histogram method, making the same choices as git.
//!
//! Where lines repeat, several diffs are right, and whether two edits touch depends on which is
//! chosen. Gix's version of the method chooses differently, and so could miss a conflict that git finds.

use std::collections::HashMap;
use std::ops::Range;

use gix::diff::blob::{Algorithm, Diff, Hunk, NoSliderHeuristic, Token};

use crate::Result;

pub(super) type CheckTime<'a> = &'a dyn Fn() -> Result<()>;

/// If all common lines occur more often than this, the Myers method is used.
const MAX_OCCURRENCES: usize = 64;

/// The work grows with the number of edits times the number of lines, so `check_time` is called
/// as it goes on, and can end it.
pub(super) fn diff(old: &[Token], new: &[Token], check_time: CheckTime<'_>) -> Result<Vec<Hunk>> {
    // Lines that are paired get a label of their own, and the others get one for each text.
    let mut labels = [vec![Token(0); old.len()], vec![Token(1); new.len()]];
    let mut label_count = 2;
    for (old_line, new_line) in pair_lines(old, new, check_time)? {
        labels[0][old_line] = Token(label_count);
        labels[1][new_line] = Token(label_count);
        label_count += 1;
    }
    // The labels have only one best diff. So gix arrives at this pairing, and then slides its hunks as git does.
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::MyersMinimal, &labels[0], &labels[1], label_count);
    diff.postprocess_with(old, new, NoSliderHeuristic);
    Ok(diff.hunks().collect())
}

/// Pairs the best run of equal lines, and then does the same before and after it.
fn pair_lines(
    old: &[Token],
    new: &[Token],
    check_time: CheckTime<'_>,
) -> Result<Vec<(usize, usize)>> {
    let mut pairs = Vec::new();
    let mut pending = vec![(0..old.len(), 0..new.len())];
    while let Some((olds, news)) = pending.pop() {
        check_time()?;
        let (old, new) = (&old[olds.clone()], &new[news.clone()]);
        match best_run(old, new) {
            Search::NothingInCommon => {}
            Search::TooRepetitive => {
                let found = pair_by_myers(old, new).into_iter();
                pairs.extend(found.map(|(a, b)| (olds.start + a, news.start + b)));
            }
            Search::Found(run) => {
                let in_old = olds.start + run.old.start..olds.start + run.old.end;
                let in_new = news.start + run.new.start..news.start + run.new.end;
                pending.push((olds.start..in_old.start, news.start..in_new.start));
                pending.push((in_old.end..olds.end, in_new.end..news.end));
                pairs.extend(in_old.zip(in_new));
            }
        }
    }
    Ok(pairs)
}

enum Search {
    NothingInCommon,
    TooRepetitive,
    Found(Run),
}

/// These lines are equal in the two texts.
struct Run {
    old: Range<usize>,
    new: Range<usize>,
}

/// Walks through the new text. A run beats the best so far if it is longer or has a rarer line.
fn best_run(old: &[Token], new: &[Token]) -> Search {
    let mut places = HashMap::<Token, Vec<usize>>::new();
    for (line, token) in old.iter().enumerate() {
        places.entry(*token).or_default().push(line);
    }
    let mut best = Search::NothingInCommon;
    let (mut best_length, mut best_rarity) = (1, MAX_OCCURRENCES + 1);
    let mut next_line = 0;
    while let Some(token) = new.get(next_line) {
        let line = next_line;
        next_line += 1;
        let Some(occurrences) = places.get(token) else {
            continue;
        };
        if matches!(best, Search::NothingInCommon) {
            best = Search::TooRepetitive;
        }
        if occurrences.len() > best_rarity {
            continue;
        }
        let mut covered_until = 0;
        for &place in occurrences {
            if place < covered_until {
                continue;
            }
            let run = run_around(old, place, new, line);
            (covered_until, next_line) = (run.old.end, next_line.max(run.new.end));
            let counts = old[run.old.clone()].iter().map(|token| places[token].len());
            let rarity = counts.fold(occurrences.len(), usize::min);
            if run.old.len() > best_length || rarity < best_rarity {
                (best_length, best_rarity) = (run.old.len(), rarity);
                best = if rarity > MAX_OCCURRENCES {
                    Search::TooRepetitive
                } else {
                    Search::Found(run)
                };
            }
        }
    }
    best
}

fn run_around(old: &[Token], old_line: usize, new: &[Token], new_line: usize) -> Run {
    let before = old[..old_line]
        .iter()
        .rev()
        .zip(new[..new_line].iter().rev());
    let before = before.take_while(|(a, b)| a == b).count();
    let after = old[old_line..].iter().zip(&new[new_line..]);
    let after = after.take_while(|(a, b)| a == b).count();
    Run {
        old: old_line - before..old_line + after,
        new: new_line - before..new_line + after,
    }
}

fn pair_by_myers(old: &[Token], new: &[Token]) -> Vec<(usize, usize)> {
    let token_count = old
        .iter()
        .chain(new)
        .map(|token| token.0 + 1)
        .max()
        .unwrap_or(0);
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, old, new, token_count);
    let kept_in_old = (0..).take(old.len()).filter(|line| !diff.is_removed(*line));
    let kept_in_new = (0..).take(new.len()).filter(|line| !diff.is_added(*line));
    kept_in_old
        .zip(kept_in_new)
        .map(|(a, b)| (a as usize, b as usize))
        .collect()
}
