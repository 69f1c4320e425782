name: Pull request

# Not pull_request_target: this runs the pull request's own code, so a fork must get no secrets.
on: pull_request

permissions:
  contents: read
  pull-requests: write

# Two runs at once could each post a comment.
concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      # The first parent of the merge commit is the base, so no later step needs git's credentials.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --constraint constraints.txt dvc lazy-loader typer
      - name: Check dvc.lock, and compare params and metrics
        id: check
        shell: bash
        env:
          BASE: ${{ github.base_ref }}
        run: |
          git update-ref "refs/remotes/origin/$BASE" HEAD^1
          python -m ncd.cli.main pr --base="$BASE" | tee -a "$GITHUB_STEP_SUMMARY" "$RUNNER_TEMP/report.md"
      # The tokens of forks and of Dependabot only read, so they get the job summary alone.
      - name: Post the report, or update it
        if: >-
          !cancelled() && steps.check.outcome != 'skipped' && github.actor != 'dependabot[bot]'
          && github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          [ -s report.md ] || echo "The check failed before it could report. See the job's log." > report.md
          gh pr comment "$NUMBER" --edit-last --create-if-none --body-file report.md
