//! A report as JUnit XML. Only a new failure fails a test; a known one and a difference are skipped.

use html_escape::encode_quoted_attribute as escaped;

use super::{Entry, Report};

impl Report {
    pub fn junit(&self) -> String {
        let finding = |test: &Entry| test.finding.map(|number| &self.findings[number - 1]);
        let case = |test: &Entry| {
            let inside = match (finding(test), &test.reason) {
                (Some(it), _) if it.fails() => {
                    let details = format!("{}\n{}\n{}", it.command, it.source, it.account);
                    format!("<failure message=\"{}\">{}</failure>", escaped(&it.title), escaped(&details))
                }
                (Some(it), _) => format!("<skipped message=\"{}: {}\"/>", it.label(), escaped(&it.title)),
                (None, Some(reason)) => format!("<skipped message=\"{}\"/>", escaped(reason)),
                (None, None) => String::new(),
            };
            format!(
                "  <testcase classname=\"{}\" name=\"{}\">{inside}</testcase>\n",
                escaped(&test.row),
                escaped(&test.name)
            )
        };
        let failures = self.tests.iter().filter_map(finding).filter(|finding| finding.fails()).count();
        let skipped = self.tests.len() - self.counts[&super::Status::Passed] - failures;
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <testsuite name=\"lanelaw conform {}\" tests=\"{}\" failures=\"{failures}\" errors=\"0\" skipped=\"{skipped}\">\n{}</testsuite>\n",
            self.target,
            self.tests.len(),
            String::from_iter(self.tests.iter().map(case))
        )
        .replace(|c: char| c.is_control() && c != '\n', " ")
    }
}
