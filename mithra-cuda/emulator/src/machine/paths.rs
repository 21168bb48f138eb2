//! Where the lanes of a diverged warp are, and which of them run next.
//!
//! The path earliest in the text goes first, and paths join when they meet. That reconverges
//! structured code promptly. Any other code is still correct, since `.sync` instructions wait.

/// Lanes that are at the same instruction.
#[derive(Clone, Copy)]
pub struct Path {
    pub pc: usize,
    pub mask: u32,
}

/// A set of paths, stored latest first.
#[derive(Default)]
pub struct Paths(Vec<Path>);

impl Paths {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add(&mut self, pc: usize, mask: u32) {
        if mask != 0 {
            match self.0.binary_search_by(|path| pc.cmp(&path.pc)) {
                Ok(index) => self.0[index].mask |= mask,
                Err(index) => self.0.insert(index, Path { pc, mask }),
            }
        }
    }

    pub fn all(&self) -> &[Path] {
        &self.0
    }

    pub fn take_earliest(&mut self) -> Option<Path> {
        self.0.pop()
    }

    /// Takes the path whose turn it is, counting from the earliest and wrapping round.
    pub fn take_in_turn(&mut self, turn: usize) -> Option<Path> {
        let later = turn.checked_rem(self.0.len())?;
        Some(self.0.remove(self.0.len() - 1 - later))
    }

    /// Takes the lanes that are at `pc`.
    pub fn take_at(&mut self, pc: usize) -> u32 {
        self.0.iter().position(|path| path.pc == pc).map_or(0, |index| self.0.remove(index).mask)
    }
}
