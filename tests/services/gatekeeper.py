"""Stands before a real Temporal and refuses some calls, as Temporal Cloud or a cluster with an authorizer does."""

from concurrent.futures import ThreadPoolExecutor

import grpc


class Gatekeeper(grpc.GenericRpcHandler):
    """`refused` maps a part of a method's full name to a status. `methods` lists what was asked for."""

    def __init__(self, temporal):
        self.refused = {"OperatorService": grpc.StatusCode.PERMISSION_DENIED}
        self.methods = []
        self._channel = grpc.insecure_channel(temporal.address, [("grpc.enable_http_proxy", 0)])
        self._server = grpc.server(ThreadPoolExecutor(64), [self])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()
        self._channel.close()

    def service(self, details):
        def relay(request, context):
            self.methods.append(details.method.rpartition("/")[2])
            for part, status in self.refused.items():
                if part in details.method:
                    context.abort(status, "Request unauthorized.")
            call = self._channel.unary_unary(details.method).future(
                request, min(context.time_remaining(), 120), details.invocation_metadata
            )
            context.add_callback(call.cancel)
            try:
                return call.result()
            except grpc.FutureCancelledError:
                return b""
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())

        return grpc.unary_unary_rpc_method_handler(relay)
