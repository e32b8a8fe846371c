import { defineConfig } from "vite";
import { mockApi } from "./mock/api.ts";

export default defineConfig({ plugins: [mockApi()] });
