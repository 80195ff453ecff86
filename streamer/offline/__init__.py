"""The engine over a file: replay and backtest."""
