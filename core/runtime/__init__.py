"""Run a network that is defined once, in torch: 8-bit on ONNX Runtime for a CPU, as it is for a GPU."""

from core.runtime.devices import resolve_device
from core.runtime.network import Network, Runner


def open_network(network: Network, device: str = "auto") -> Runner:
    device = resolve_device(device)
    if device == "cpu":
        from core.runtime.onnx_runner import OnnxRunner

        return OnnxRunner(network)
    from core.runtime.torch_runner import TorchRunner

    return TorchRunner(network.build(), device)


__all__ = ["Network", "Runner", "open_network", "resolve_device"]
