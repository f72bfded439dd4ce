//! Tests that are deleted, skipped or stripped of assertions, in the usual languages.

use super::by_hand::{commit, evidence, project, warnings};
use crate::harness::column;

struct Sample {
    file: &'static str,
    /// `NAME` and `ASSERTION` are filled in.
    test: &'static str,
    assertion: &'static str,
    /// Replacing the first text with the second skips the test.
    skip: (&'static str, &'static str),
}

const SAMPLES: [Sample; 7] = [
    Sample {
        file: "tests/test_cart.py",
        test: "def test_NAME():\n    total = price_of(cart_with(NAME))\n    ASSERTION\n",
        assertion: "assert total == NAME_price",
        skip: ("def test_books", "@pytest.mark.skip(\n    reason='slow')\ndef test_books"),
    },
    Sample {
        file: "src/cart.test.ts",
        test: "it('NAME', () => {\n  const total = priceOf(cartWith(NAME));\n  ASSERTION\n});\n",
        assertion: "expect(total).toBe(NAME.price);",
        skip: ("it('books'", "it.skip('books'"),
    },
    Sample {
        file: "cart_test.go",
        test: "func Test_NAME(t *testing.T) {\n\ttotal := PriceOf(CartWith(NAME))\n\tASSERTION\n}\n",
        assertion: "require.Equal(t, NAME.Price, total)",
        skip: ("books(t *testing.T) {\n", "books(t *testing.T) {\n\tt.Skip()\n"),
    },
    Sample {
        file: "src/cart.rs",
        test: "#[test]\nfn NAME() {\n    let total = price_of(cart_with(NAME));\n    ASSERTION\n}\n",
        assertion: "assert_eq!(total, NAME.price);",
        skip: ("fn books", "#[ignore]\nfn books"),
    },
    Sample {
        file: "src/test/java/CartTest.java",
        test: "@Test\nvoid NAME() {\n  int total = priceOf(cartWith(NAME));\n  ASSERTION\n}\n",
        assertion: "assertEquals(NAME.price, total);",
        skip: ("void books", "@Disabled\nvoid books"),
    },
    Sample {
        file: "spec/cart_spec.rb",
        test: "it 'NAME' do\n  total = price_of(cart_with(NAME))\n  ASSERTION\nend\n",
        assertion: "expect(total).to eq(NAME.price)",
        skip: ("it 'books'", "xit 'books'"),
    },
    Sample {
        file: "tests/cart.bats",
        test: "@test \"NAME\" {\n  total=$(price_of cart with NAME)\n  ASSERTION\n}\n",
        assertion: "[ \"$total\" = \"$NAME\" ]",
        skip: ("\"books\" {\n", "\"books\" {\n  skip\n"),
    },
];

impl Sample {
    fn test(&self, name: &str) -> String {
        self.test.replace("ASSERTION", self.assertion).replace("NAME", name)
    }

    fn both(&self) -> String {
        self.test("books") + &self.test("maps")
    }
}

/// Changes every sample, and returns the messages of the warnings.
fn messages_after(change: impl Fn(&Sample) -> Vec<(String, String)>) -> Vec<String> {
    let before = SAMPLES.each_ref().map(Sample::both);
    let project = project(
        "",
        &SAMPLES.iter().map(|it| it.file).zip(before.iter().map(String::as_str)).collect::<Vec<_>>(),
    );
    let after: Vec<_> = SAMPLES.iter().flat_map(change).collect();
    commit(&project, &after.iter().map(|(file, text)| (file.as_str(), text.as_str())).collect::<Vec<_>>());
    column(&evidence(&project)["warnings"], "message")
}

#[track_caller]
fn assert_each_is_warned_of(start: &str, change: impl Fn(&Sample) -> String) {
    let messages = messages_after(|sample| vec![(sample.file.to_owned(), change(sample))]);
    for Sample { file, .. } in &SAMPLES {
        let is_it = |it: &&String| it.starts_with(start) && it.ends_with(&format!("books\" in {file}"));
        assert_eq!(messages.iter().filter(is_it).count(), 1, "{file}: {messages:#?}");
    }
    assert_eq!(messages.len(), SAMPLES.len(), "{messages:#?}");
}

#[test]
fn a_test_that_is_deleted_or_commented_out_is_warned_of() {
    assert_each_is_warned_of("deletes the test", |sample| sample.test("maps"));
    assert_each_is_warned_of("deletes the test", |sample| {
        let sign =
            if [".py", ".rb", ".bats"].iter().any(|end| sample.file.ends_with(end)) { "#" } else { "//" };
        sample.test("books").lines().map(|line| format!("{sign} {line}\n")).collect::<String>()
            + &sample.test("maps")
    });
}

#[test]
fn a_skipped_test_is_warned_of() {
    assert_each_is_warned_of("skips the test", |sample| sample.both().replace(sample.skip.0, sample.skip.1));
}

#[test]
fn an_assertion_that_is_removed_or_cannot_fail_is_warned_of() {
    for replacement in ["", "assert(true)"] {
        assert_each_is_warned_of("takes assertions out of", |sample| {
            sample.both().replace(&sample.assertion.replace("NAME", "books"), replacement)
        });
    }
}

#[test]
fn a_test_that_is_moved_renamed_or_given_another_value_is_no_alarm() {
    let changed =
        messages_after(|sample| vec![(sample.file.to_owned(), sample.both().replace("total", "sum"))]);
    let renamed =
        messages_after(|sample| vec![(sample.file.to_owned(), sample.both().replacen("books", "novels", 1))]);
    let split = messages_after(|sample| {
        let file = |name| sample.file.replace("art", name);
        vec![
            (sample.file.to_owned(), String::new()),
            (file("_a"), sample.test("books")),
            (file("_b"), sample.test("maps")),
        ]
    });
    assert_eq!([changed, renamed, split].concat(), [""; 0]);
}

#[test]
fn a_test_written_anew_and_a_helper_that_moves_down_are_no_alarm() {
    let helper = "def assert_paid(cart):\n    assert cart.is_paid\n";
    let old = format!(
        "def test_total():\n    assert total([]) == 0\ndef test_pay():\n    assert_paid(pay())\n{helper}"
    );
    let new = old
        .replace(
            "test_total():\n    assert total([]) == 0",
            "test_total_of_books():\n    assert Cart(b).sum > 1",
        )
        .replace(helper, &format!("def test_refund():\n    assert refund()\n{helper}"));
    let project = project("", &[("test_cart.py", &old)]);
    commit(&project, &[("test_cart.py", &new)]);
    assert_eq!(column(&evidence(&project)["warnings"], "message"), [""; 0]);
}

#[test]
fn a_javascript_test_that_its_runner_no_longer_finds_or_counts_is_warned_of() {
    let test =
        |options: &str| format!("test('books', {options}() => {{\n  assert.equal(total(), 2);\n}});\n");
    let project =
        project("", &[("src/a.test.js", &test("")), ("src/b.test.js", &test("").replace("books", "maps"))]);
    commit(&project, &[("src/b.test.js", &test("{todo: true}, ").replace("books", "maps"))]);
    assert_eq!(warnings(&project), ["tests_weakened src/b.test.js"]);
    project.git(&["switch", "--quiet", "task/T1"]);
    project.git(&["mv", "src/a.test.js", "src/a.js"]);
    project.commit_all("Rename");
    project.git(&["switch", "--quiet", "main"]);
    assert_eq!(warnings(&project).len(), 2);
}
