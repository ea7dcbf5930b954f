//! `--shard I/N`, which spreads a run over the jobs of a CI system.

#[derive(Clone, Copy)]
pub struct Shard {
    /// From 0.
    pub number: usize,
    pub count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, &'static str> {
        let numbers =
            text.split_once('/').and_then(|(number, count)| Some((number.parse::<usize>().ok()?, count.parse().ok()?)));
        let (number, count) = numbers
            .filter(|(number, count)| (1..=*count).contains(number))
            .ok_or("write it as I/N, with I from 1 to N")?;
        Ok(Shard { number: number - 1, count })
    }
}
