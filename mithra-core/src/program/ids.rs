//! The numbers that name a program's parts. Each kind indexes any list that has one entry for each.

use std::ops::{Index, IndexMut};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The one at this place in a list.
            #[inline(always)]
            pub fn new(index: usize) -> Self {
                Self(index.try_into().expect("a program has fewer than 2^32 parts"))
            }

            /// Its place in a list.
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        ids!(@index $name, [T]);
        ids!(@index $name, Vec<T>);
    )*};
    (@index $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;
            #[inline(always)]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $list {
            #[inline(always)]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

ids! {
    /// Names a value.
    Id,
    /// Names a parameter.
    ParamId,
    /// Names a table of parameters.
    TableId,
    /// Names a per-item array.
    ArrayId,
    /// Names a digital net.
    NetId,
    /// Names a rule that an item may break.
    RuleId,
    /// Names a tally.
    TallyId,
}
