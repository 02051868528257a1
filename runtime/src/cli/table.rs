//! Lays text out in aligned columns. Every cell is escaped, because it may hold a peer's words.

use std::fmt;

use acc_core::escape;
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

/// A cell that is wider than this pushes its own row along, instead of widening the whole column.
const MAX_COLUMN_WIDTH: usize = 44;

pub(super) type Cell = (Style, String);

/// Indented rows of styled cells. A column that is empty in every row takes no space.
#[derive(Debug, Default)]
pub(super) struct Table {
    rows: Vec<Vec<Cell>>,
    widths: Vec<usize>,
}

impl Table {
    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl<const N: usize> FromIterator<[Cell; N]> for Table {
    fn from_iter<I: IntoIterator<Item = [Cell; N]>>(given: I) -> Self {
        let (mut rows, mut widths) = (Vec::new(), vec![0; N]);
        for mut row in given {
            for ((_, text), width) in row.iter_mut().zip(&mut widths) {
                *text = escape::inline(text).replace('\t', " ");
                *width = text.width().min(MAX_COLUMN_WIDTH).max(*width);
            }
            rows.push(row.into());
        }
        Self { rows, widths }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.rows {
            // Spaces are written only in front of text, so that no line ends in them.
            let mut gap = 2;
            for ((style, text), &width) in row.iter().zip(&self.widths) {
                if !text.is_empty() {
                    write!(formatter, "{:gap$}{style}{text}{style:#}", "")?;
                    gap = 0;
                }
                if width > 0 {
                    gap += width.saturating_sub(text.width()) + 2;
                }
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}
