//! Work for a compiler: many derived and generic functions, which take rustc deep into its queries.
use std::collections::{BTreeMap, BTreeSet, HashMap};

macro_rules! types {
    ($($name:ident)*) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
        pub struct $name {
            words: Vec<Option<String>>,
            index: BTreeMap<u32, (u8, String)>,
        }

        impl $name {
            pub fn describe(all: &[$name]) -> String {
                let even = all.iter().cloned().enumerate().filter(|(at, _)| at % 2 == 0);
                let places: HashMap<_, _> = even.map(|(at, item)| (item, at)).collect();
                let sorted: BTreeSet<_> = places.keys().chain(all.iter().rev()).cloned().collect();
                format!("{:?}", sorted)
            }
        }
    )*};
}

types!(A B C D E F G);
