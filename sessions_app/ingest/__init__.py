"""The doors through which events arrive, and the one writer behind them."""
