version: 2
updates:
  - package-ecosystem: cargo
    directories: [/, /fuzz]
    schedule:
      interval: weekly
    # A malicious release is usually withdrawn within days.
    cooldown:
      default-days: 7
    groups:
      compatible:
        update-types: [minor, patch]

  # This covers action.yml too.
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: weekly
    cooldown:
      default-days: 7
    groups:
      actions:
        patterns: ["*"]

  # Only the tests use these packages.
  - package-ecosystem: npm
    directories: [/fixtures/act, /fixtures/agents, /fixtures/runners]
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
    groups:
      test-tools:
        patterns: ["*"]
