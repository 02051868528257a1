//! The budget, as it is spent.

/// The bytes that are left. Each line costs one more than its length, and the last needs no break.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn new(budget: usize) -> Self {
        Self(budget + 1)
    }

    pub(super) fn holds<'a>(self, lines: impl IntoIterator<Item = &'a String>) -> bool {
        cost(lines) <= self.0
    }

    /// Pays for all of `lines`, or for none.
    pub(super) fn take<'a>(&mut self, lines: impl IntoIterator<Item = &'a String>) -> bool {
        let left = self.0.checked_sub(cost(lines));
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }

    /// `line`, if it could be paid for.
    pub(super) fn fit(&mut self, line: String) -> Option<String> {
        self.take([&line]).then_some(line)
    }

    /// Runs `spend` with room kept back for a line of `length` bytes, or with none if there is less.
    pub(super) fn keeping<T>(&mut self, length: usize, spend: impl FnOnce(&mut Self) -> T) -> T {
        let kept = self.0.min(length + 1);
        self.0 -= kept;
        let result = spend(self);
        self.0 += kept;
        result
    }
}

fn cost<'a>(lines: impl IntoIterator<Item = &'a String>) -> usize {
    lines.into_iter().map(|line| line.len() + 1).sum()
}
