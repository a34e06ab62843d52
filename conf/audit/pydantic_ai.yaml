# A library compacts nothing until it is told to, so this audits one agent built from its tiered strategy.
install: pip install "pydantic-ai-slim[openai]" "pydantic-ai-harness>=0.81"
version:
  - python
  - -c
  - from importlib.metadata import version as v; print(v("pydantic-ai-slim"), "with harness", v("pydantic-ai-harness"))
first: &turn [python, "{home}/agent.py", "{model}", "{prompt}"]
next: *turn
models: [gpt-5.6-sol, gpt-5.6-terra]
files:
  agent.py: |
    import sys
    from pathlib import Path

    from pydantic_ai import Agent, ModelMessagesTypeAdapter
    from pydantic_ai.capabilities import CompactionThreshold
    from pydantic_ai_harness.compaction import ClearToolResults, SummarizingCompaction, TieredCompaction

    tiers = [ClearToolResults(), SummarizingCompaction()]
    # The library has no default sizes. As in its example, the target is four fifths of the threshold.
    compaction = [
        CompactionThreshold(tokens=int(0.75 * {window})),
        TieredCompaction(tiers=tiers, target_tokens=int(0.6 * {window})),
    ]
    agent = Agent(f"openai-responses:{sys.argv[1]}", instructions="Do as asked.", capabilities=compaction)


    @agent.tool_plain
    def read_file(path: str) -> str:
        return Path(Path(path).name).read_text()


    saved = Path.home() / "history.json"
    history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes()) if saved.exists() else None
    saved.write_bytes(agent.run_sync(sys.argv[2], message_history=history).all_messages_json())
