//! Sets the switches of delta networks. A route is a list of connections, each from a byte to a position.

/// The control bytes with which one network makes every connection, if it can. `distances` are its stages in order.
pub fn one_pass(size: usize, distances: &[usize], connections: &[(usize, usize)]) -> Option<Vec<u8>> {
    let (mut controls, mut settled) = (vec![0; size], vec![0; size]);
    for &(from, to) in connections {
        let mut at = to;
        for &distance in distances.iter().rev() {
            let crosses = (at ^ from) & distance;
            if settled[at] & distance != 0 && controls[at] & distance != crosses {
                return None;
            }
            settled[at] |= distance;
            controls[at] |= crosses;
            at ^= crosses;
        }
    }
    Some(controls.into_iter().map(|control| control as u8).collect())
}

/// For each connection, the position at which it can pass from a rising network into a falling one.
///
/// This is Benes's construction, which routes every permutation. It may fail where a byte goes to several places.
pub fn middles(size: usize, connections: &[(usize, usize)]) -> Option<Vec<usize>> {
    let (mut middles, mut work) = (vec![0; connections.len()], Vec::new());
    // The ends that meet at a switch are a list: the last at each switch, and for each end the one before it.
    let (mut last, mut before) = (vec![None; 2 * size], vec![[None; 2]; connections.len()]);
    for level in 0..size.ilog2() {
        // Two connections of different bytes that meet at a switch, at either end, must leave it by different sides.
        let switch = |index: usize, end: usize| {
            end * size + (<[usize; 2]>::from(connections[index])[end] & !0 << (level + 1) | middles[index])
        };
        last.fill(None);
        for (index, before) in before.iter_mut().enumerate() {
            *before = [0, 1].map(|end| last[switch(index, end)].replace(index));
        }
        let mut sides = vec![None; connections.len()];
        for first in 0..connections.len() {
            if sides[first].is_none() {
                let side = *sides[first].insert(connections[first].0 >> level & 1);
                work.push((first, side));
            }
            while let Some((index, side)) = work.pop() {
                for end in 0..2 {
                    let meeting = std::iter::successors(last[switch(index, end)], |&other| before[other][end]);
                    for rival in meeting.filter(|&other| connections[other].0 != connections[index].0) {
                        match sides[rival].replace(1 - side) {
                            None => work.push((rival, 1 - side)),
                            Some(taken) if taken == side => return None,
                            Some(_) => {}
                        }
                    }
                }
            }
        }
        middles.iter_mut().zip(sides).for_each(|(middle, side)| *middle |= side.unwrap_or(0) << level);
    }
    Some(middles)
}
