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
      - run: pip install --constraint constraints.txt dvc typer
      - name: Check dvc.lock, and report params and metrics
        env:
          BASE: ${{ github.base_ref }}
          NUMBER: ${{ github.event.pull_request.number }}
          GITHUB_TOKEN: ${{ github.event.pull_request.head.repo.full_name == github.repository && github.token || '' }}
        run: |
          git update-ref "refs/remotes/origin/$BASE" HEAD^1
          python -m ncd.cli.main pr --base="$BASE" --publish-to="$NUMBER"
