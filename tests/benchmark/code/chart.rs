//! Draws each kernel's ratio as a dot on a logarithmic axis, with a row for each target and set of kernels.

const LEFT: f64 = 210.0;
const OCTAVE: f64 = 60.0;
/// The logarithms of the least ratio and the greatest.
const AXIS: (i32, i32) = (-7, 2);
const ROW: usize = 24;

pub struct Row {
    pub label: String,
    /// Each kernel's name and ratio.
    pub dots: Vec<(String, f64)>,
}

pub fn svg(rows: &[Row]) -> String {
    let x = |ratio: f64| LEFT + OCTAVE * (ratio.log2().clamp(AXIS.0.into(), AXIS.1.into()) - f64::from(AXIS.0));
    let (width, bottom) = (x(f64::INFINITY) + 20.0, ROW * (rows.len() + 1));
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {}" font-family="sans-serif" font-size="13">"#,
            bottom + ROW
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
    ];
    for power in AXIS.0..=AXIS.1 {
        let (at, stroke) = (x(2f64.powi(power)), if power == 0 { "black" } else { "gainsboro" });
        let label = if power < 0 { format!("1/{}", 1 << -power) } else { (1 << power).to_string() };
        parts.push(format!(r#"<path d="M{at} 8V{bottom}" stroke="{stroke}"/><text x="{at}" y="{}" text-anchor="middle">{label}</text>"#, bottom + 16));
    }
    for (row, y) in rows.iter().zip((ROW..).step_by(ROW)) {
        parts.push(format!(r#"<text x="8" y="{}">{}</text>"#, y + 4, row.label));
        parts.extend(row.dots.iter().map(|(name, ratio)| {
            let fill = if *ratio > 1.0 { "orangered" } else { "steelblue" };
            format!(r#"<circle cx="{:.0}" cy="{y}" r="4" fill="{fill}" opacity=".6"><title>{name} {ratio:.2}</title></circle>"#, x(*ratio))
        }));
    }
    parts.join("\n") + "\n</svg>\n"
}
