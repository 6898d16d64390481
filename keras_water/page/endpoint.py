"""`PUT /predict/NAME`, for programs. A browser lets no other site's page send a PUT."""

from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from keras_water.errors import UsageError, WaterError
from keras_water.limits import MAX_UPLOAD_BYTES
from keras_water.page.desk import DEFAULT, Desk, scene_options

_OPTIONS = ("model", "threshold", "bands", "scale", "offset")


def predict_route(desk: Desk) -> Route:
    """Takes a file as the body, and answers with a zip of what `predict` writes for it."""

    async def answer(request: Request) -> Response:
        too_large = PlainTextResponse(f"over the limit of {MAX_UPLOAD_BYTES:,} bytes\n", 413)
        if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return too_large
        asked = request.query_params
        try:
            if unknown := sorted(asked.keys() - set(_OPTIONS)):
                raise UsageError(f"{unknown[0]}: no such option; choose from {', '.join(_OPTIONS)}")
            scenes = scene_options(asked.get("bands"), asked.get("scale"), asked.get("offset"))
            with TemporaryDirectory(dir=desk.folder) as folder:
                upload = Path(folder, Path(request.path_params["name"]).name)
                with upload.open("xb") as file:
                    async for chunk in request.stream():
                        if file.tell() + len(chunk) > MAX_UPLOAD_BYTES:
                            return too_large
                        file.write(chunk)
                chosen = asked.get("model", desk.first), asked.get("threshold", DEFAULT)
                found = await run_in_threadpool(desk.find, upload, *chosen, scenes)
        except (WaterError, ValueError, OSError) as error:
            return PlainTextResponse(f"{desk.message(error)}\n", 400)
        return FileResponse(found.archive, filename=found.archive.name)

    return Route("/predict/{name}", answer, methods=["PUT"])
