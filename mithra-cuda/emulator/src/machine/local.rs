//! The private memory of each thread in a warp.

#[derive(Default)]
pub struct LocalMemory {
    words: Vec<[u32; 32]>,
    /// For each word, the lanes that have written it.
    defined: Vec<u32>,
}

impl LocalMemory {
    pub fn reset(&mut self, bytes: usize) {
        self.words.resize((bytes / 4).max(self.words.len()), [0; 32]);
        self.defined.clear();
        self.defined.resize(bytes / 4, 0);
    }

    pub fn load(&self, word: usize, lane: usize) -> Option<u32> {
        (self.defined[word] >> lane & 1 == 1).then(|| self.words[word][lane])
    }

    pub fn store(&mut self, word: usize, lane: usize, value: u32) {
        self.defined[word] |= 1 << lane;
        self.words[word][lane] = value;
    }
}
