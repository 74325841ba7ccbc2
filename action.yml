name: planproof verify
description: Refuses a pull request that adds a credential, weakens a test, breaks a check or misstates its proof
inputs:
  plan:
    description: The plan that the branch carries out. Auditing it needs an agent on the runner.
  auditor:
    description: The agent that audits, or "none"
  base:
    description: What the branch is to be merged into
    default: ${{ github.event.pull_request.base.sha }}
  head:
    description: The branch
    default: ${{ github.event.pull_request.head.sha || github.sha }}
  receipts:
    description: Also run each receipt's commands again, and refuse a commit whose receipt is missing
    default: "false"
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/verify-action"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        PLAN: ${{ inputs.plan }}
        AUDITOR: ${{ inputs.auditor }}
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        RECEIPTS: ${{ inputs.receipts }}
