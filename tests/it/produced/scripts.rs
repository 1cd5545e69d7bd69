//! A `$LANE_…` variable that nothing defines is an error before anything runs.

use crate::support::Sandbox;

fn with_script(script: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "pretag.toml",
        format!(
            r#"
            [gates.first]
            steps = [{{ run = "touch ../started; echo a.tgz", capture.tarball = {{}} }}]

            [gates.second]
            needs = ["first"]
            vars = {{ load-order = "x" }}
            steps = [
              {{ run = "echo 1", capture.early = {{}} }},
              {{ run = '''{script} ''' }},
              {{ run = "echo 2", capture.late = {{}} }},
            ]
            "#
        ),
    );
    sandbox.commit();
    sandbox
}

#[test]
fn an_undefined_variable_stops_the_run() {
    for (script, said) in [
        (
            r#"test "$LANE_TARBALL" = a.tgz"#,
            "$LANE_TARBALL, which nothing defines",
        ),
        (
            r#"echo "it's ${LANE_SCRACH}/x""#,
            "did you mean `LANE_SCRATCH`?",
        ),
        ("echo ${LANE_MODEL:?} $LANE_ID-x", "$LANE_MODEL"),
        ("echo $LANE_MODEL-x", "$LANE_MODEL"),
        ("ls $LANE_NEEDS_FIRST", "give it `produces`"),
        ("echo $LANE_LATE", "only after the step that captures it"),
        ("cat <<END\n$LANE_MODEL\nEND", "$LANE_MODEL"),
    ] {
        let sandbox = with_script(script);
        sandbox.pretag(&["run"]).exits(2).says(said);
        assert!(!sandbox.outside("started").exists());
    }
}

#[test]
fn a_variable_that_has_a_value_or_is_not_expanded_is_fine() {
    let sandbox = with_script(
        r#"
        echo $LANE_EARLY $LANE_LOAD_ORDER "$LANE_NONCE" $MY_LANE_X $LANE_GIVEN
        echo ${LANE_A:-a} ${LANE_B-} ${LANE_C:+$LANE_C}
        LANE_D=1; for LANE_E in 1; do echo $LANE_D $LANE_E; done
        echo '$LANE_F' \$LANE_G "\$LANE_H" # and $LANE_I
        cat <<'END'
        $LANE_J
END"#,
    );
    sandbox.pretag(&["plan", "--set", "given=1"]).exits(0);
    sandbox.pretag(&["plan"]).exits(2).says("$LANE_GIVEN");
    sandbox.pretag(&["plan", "first"]).exits(0);
}
