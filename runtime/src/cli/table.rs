//! Aligned columns, in which no cell can move the cursor or pass for a client's own words.

use std::fmt;

use acc_core::escape;
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

/// A longer cell pushes its own row along instead of widening the column for all.
const WIDEST: usize = 44;

/// Indented rows of styled cells. A column that is empty throughout takes no room.
#[derive(Debug, Default)]
pub(super) struct Table(Vec<Vec<(Style, String)>>);

impl Table {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<const N: usize> FromIterator<[(Style, String); N]> for Table {
    fn from_iter<I: IntoIterator<Item = [(Style, String); N]>>(rows: I) -> Self {
        let clean =
            |(style, cell): (Style, String)| (style, escape::inline(&cell).replace('\t', " "));
        Self(
            rows.into_iter()
                .map(|row| row.into_iter().map(clean).collect())
                .collect(),
        )
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = 0..self.0.first().map_or(0, Vec::len);
        let widths: Vec<_> = columns
            .map(|column| {
                self.0
                    .iter()
                    .map(|row| row[column].1.width().min(WIDEST))
                    .max()
                    .unwrap_or(0)
            })
            .collect();
        for row in &self.0 {
            let mut gap = 2;
            for ((style, cell), width) in row.iter().zip(&widths).filter(|(_, width)| **width > 0) {
                if !cell.is_empty() {
                    write!(formatter, "{:gap$}{style}{cell}{style:#}", "")?;
                    gap = 0;
                }
                gap += width.saturating_sub(cell.width()) + 2;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}
